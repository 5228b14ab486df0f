"""Tunes and times a peer in a process of its own, where no other's thread pool can disturb it."""

import ctypes
import hashlib
import importlib
import json
import multiprocessing
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from machine import Machine
from problems import PROBLEMS, Problem
from solver import TRIAL_STEPS, Settings, Solver

PEERS = {"devito": "Devito", "halide": "Halide", "pystencils": "pystencils"}

solver: Solver  # In a peer's process.


def flush_subnormals() -> None:
    """Sets FTZ and DAZ, as Devito does for itself. Threads that start later inherit them."""
    if platform.machine() == "x86_64":
        libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(environment)
        environment[7] |= 0x8040  # MXCSR ends fenv_t.
        libm.fesetenv(environment)


def trial(candidate: Solver) -> tuple[float, Settings]:
    candidate.reset()
    steps = min(candidate.problem.steps, TRIAL_STEPS)
    return min(candidate.advance(steps) for _ in range(3)), candidate.settings


def prepare(peer: str, name: str, size: int, steps: int, threads: int, memo: Path) -> Settings:
    global solver
    flush_subnormals()
    problem = replace(PROBLEMS[name], size=size, steps=steps)
    kind: type[Solver] = importlib.import_module(f"with_{peer}").Peer
    if not memo.exists():
        trials = [trial(kind(problem, threads, choice)) for choice in kind.candidates(problem)]
        memo.write_text(json.dumps(sorted(trials, key=lambda result: result[0]), indent=1))
    solver = kind(problem, threads, json.loads(memo.read_text())[0][1])
    solver.advance(1)  # Loads the code and starts the threads.
    return solver.settings


def time() -> float:
    solver.reset()
    return min(solver.advance(solver.problem.steps) for _ in range(solver.problem.repeats))


def difference(files: dict[str, Path]) -> float:
    outputs, errors = solver.outputs(), []
    for name, file in files.items():
        ours = np.load(file)
        theirs = outputs[name][tuple(slice(extent) for extent in ours.shape)]
        errors.append(np.abs(ours - theirs).max() / np.abs(theirs).max())
    return float(np.max(errors))


class PeerProcess(AbstractContextManager["PeerProcess"]):
    """The fastest settings are kept in `folder`, until the machine or the benchmark changes."""

    def __init__(self, peer: str, problem: Problem, machine: Machine, folder: Path) -> None:
        sources = (f"with_{peer}.py", "schemes.py", "stepper.py", "requirements.txt")
        key = [machine.processor, *(Path(__file__).with_name(s).read_text() for s in sources)]
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:12]
        arguments = (peer, problem.name, problem.size, problem.steps, machine.threads)
        memo = folder / "tuning" / f"{'-'.join(map(str, arguments))}-{digest}.json"
        memo.parent.mkdir(parents=True, exist_ok=True)

        environment = {
            "OMP_NUM_THREADS": str(machine.threads),
            "HL_NUM_THREADS": str(machine.threads),
            "OMP_PROC_BIND": "spread",
            "OPENBLAS_NUM_THREADS": "1",
            "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # Huge pages for every allocator.
        }
        self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with mock.patch.dict(os.environ, environment):
            self.settings = self.process.submit(prepare, *arguments, memo).result()

    def __exit__(self, *exception: Any) -> None:
        self.process.shutdown()

    def time(self) -> float:
        return self.process.submit(time).result()

    def difference(self, files: dict[str, Path]) -> float:
        """The largest difference of the last run from any file, relative to the largest value."""
        return self.process.submit(difference, files).result()
