"""Describes this machine, with the limits that limits.c measures."""

import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from problems import Problem


@dataclass(frozen=True)
class Machine:
    """`update` and `copy` are bytes read and written in a second, and `flops` is for f32."""

    processor: str
    threads: int
    cache_bytes: int
    update: float
    copy: float
    flops: float

    def bandwidth_limit(self, problem: Problem) -> float:
        """The most cells a second for code that passes over memory once in every step."""
        return max(self.update, self.copy) / problem.moved

    def arithmetic_limit(self, problem: Problem) -> float:
        return self.flops * 4 / np.dtype(problem.dtype).itemsize / problem.flops


def processor_name() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def last_level_cache_bytes() -> int:
    """The total of the last-level caches of the processors that this process may use."""
    sizes = {}
    for cpu in os.sched_getaffinity(0):
        cache = max(Path(f"/sys/devices/system/cpu/cpu{cpu}/cache").glob("index*"))
        kibibytes = (cache / "size").read_text().strip().removesuffix("K")
        sizes[(cache / "shared_cpu_list").read_text()] = 1024 * int(kibibytes)
    return sum(sizes.values())


def measure_machine(threads: int, folder: Path) -> Machine:
    program, cache_bytes = folder / "limits", last_level_cache_bytes()
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-o", str(program)]
    source = Path(__file__).with_name("limits.c")
    subprocess.run([os.environ.get("CC", "cc"), *flags, source], check=True)
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "spread"}
    limits = subprocess.check_output([program, str(16 * cache_bytes)], env=environment)
    return Machine(processor_name(), threads, cache_bytes, **json.loads(limits))
