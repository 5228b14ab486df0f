"""Runs a problem through `hpkc run`, as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from problems import Problem

ROOT = Path(__file__).resolve().parent.parent


class Hpkc:
    def __init__(self, problem: Problem, threads: int, folder: Path) -> None:
        self.outputs = {name: folder / f"{name}.out.npy" for name in problem.outputs}
        self.report = folder / "report.json"
        programs = Path(os.environ.get("HPK_BIN", ROOT / "build" / "bin"))
        source = ROOT / "examples" / f"{problem.name}.hpk"
        self.command = [str(programs / "hpkc"), "run", str(source), "--device", "cpu"]
        self.command += ["--threads", str(threads), "--repeat", str(problem.repeats)]
        self.command += ["--report", str(self.report)]
        for name, array in problem.arrays.items():
            np.save(folder / f"{name}.npy", array)
            self.command.append(f"{name}={folder / name}.npy")
        self.command += [f"{name}={value}" for name, value in problem.scalars.items()]
        if problem.has_time_loop and not problem.has_points:  # A wavelet's length says it.
            self.command.append(f"steps={problem.steps}")

    def run(self, *options: str) -> None:
        result = subprocess.run([*self.command, *options], capture_output=True, text=True)
        if result.returncode:
            raise SystemExit(f"Status {result.returncode} from {self.command}\n{result.stderr}")

    def save_outputs(self) -> None:
        self.run(*(f"--out={name}={path}" for name, path in self.outputs.items()))

    def time(self) -> float:
        """Includes allocating and zeroing the program's own arrays."""
        self.run()
        return float(json.loads(self.report.read_text())["seconds"])
