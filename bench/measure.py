"""Times contenders in alternating rounds, so that a change in the machine's load meets them all."""

import math
import statistics
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from machine import Machine
from peers import PEERS, PeerProcess
from problems import Problem
from solver import Settings
from with_hpkc import Hpkc

TOLERANCES = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-12}


@dataclass
class Result:
    """`difference` is from hpkc's outputs, relative to their largest value."""

    problem: Problem
    seconds: list[float] = field(default_factory=list)
    settings: Settings = field(default_factory=dict)
    difference: float = 0

    @property
    def rate(self) -> float:
        return self.problem.rate(statistics.median(self.seconds))


Row = dict[str, Result]  # By contender, or by kind of size.


def alternate(row: Row, timers: Mapping[str, Callable[[], float]], rounds: int) -> None:
    for _ in range(rounds):
        for name, result in row.items():
            result.seconds.append(timers[name]())


def beside_peers(
    problem: Problem, peers: list[str], machine: Machine, rounds: int, folder: Path
) -> Row:
    with ExitStack() as stack:
        files = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        hpkc = Hpkc(replace(problem), machine.threads, files)  # The copy takes the inputs with it.
        hpkc.save_outputs()
        processes = {
            PEERS[peer]: stack.enter_context(PeerProcess(peer, problem, machine, folder))
            for peer in peers
        }
        row = {name: Result(problem) for name in ["hpkc", *processes]}
        alternate(row, {"hpkc": hpkc.time} | {n: p.time for n, p in processes.items()}, rounds)
        for name, process in processes.items():
            error = process.difference(hpkc.outputs)
            if not error <= TOLERANCES[np.dtype(problem.dtype)]:
                raise SystemExit(f"{problem.name}: hpkc and {name} differ by {error:.1e}")
            row[name].settings, row[name].difference = process.settings, error
    return row


def at_awkward_sizes(problem: Problem, machine: Machine, rounds: int, folder: Path) -> Row:
    """hpkc alone, at a size of whole vectors, an odd one and the nearest power of two."""
    power = 2 ** round(math.log2(problem.size))
    plain = problem.size if problem.size != power else power + power // 16
    sizes = {"plain": plain, "odd": (plain - 1) | 1, "power of two": power}
    row = {kind: Result(replace(problem, size=size)) for kind, size in sizes.items()}
    with ExitStack() as stack:
        timers = {}
        for kind, result in row.items():
            files = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
            timers[kind] = Hpkc(replace(result.problem), machine.threads, files).time
        alternate(row, timers, rounds)
    return row
