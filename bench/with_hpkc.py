"""Runs a problem through `hpkc run`, as a user would."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
from problems import Problem, Result

ROOT = Path(__file__).resolve().parent.parent


class Hpkc:
    def __init__(self, problem: Problem, threads: int, folder: Path) -> None:
        self.outputs = {name: folder / f"{name}.out.npy" for name in problem.outputs}
        self.report = folder / "report.json"
        programs = Path(os.environ.get("HPK_BIN", ROOT / "build" / "bin"))
        source = ROOT / "examples" / f"{problem.name}.hpk"
        self.command = [str(programs / "hpkc"), "run", str(source), "--device", "cpu"]
        self.command += ["--threads", str(threads), "--report", str(self.report)]
        for name, array in problem.arrays.items():
            np.save(folder / f"{name}.npy", array)
            self.command.append(f"{name}={folder / name}.npy")
        self.command += [f"{name}={value}" for name, value in problem.scalars.items()]
        for name, path in self.outputs.items():
            self.command += ["--out", f"{name}={path}"]

    def run(self) -> Result:
        """The time includes allocating and zeroing the program's own arrays."""
        subprocess.run(self.command, check=True)
        seconds = json.loads(self.report.read_text())["seconds"]
        return Result(seconds, {name: np.load(path) for name, path in self.outputs.items()})
