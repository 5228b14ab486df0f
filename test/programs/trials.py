"""Runs one program in several ways, and compares each result with the reference evaluator's."""

import random
import re
from dataclasses import dataclass, replace

from matrices import Sparse
from pieces import under_limit, with_report
from printed import Printed
from random_mixtures import MixtureGenerator
from runner import RunError, Runner, assert_agree
from test_ranks import MPIRUN

DEVICES = ["cpu", "sim:gfx90a", "sim:gfx1100"]
# A program may be refused for these, by name.
CANNOT_BE_CUT = r"cannot be (cut|streamed|spread)|never cut"


@dataclass(frozen=True)
class Case:
    source: str
    inputs: dict
    outputs: list

    @classmethod
    def of(cls, seed):
        return cls(*MixtureGenerator(seed).program())


@dataclass(frozen=True)
class Way:
    device: str
    from_library: bool = False
    ranks: int = 1
    by_mpi: bool = False
    share_of_memory: float = 1
    is_printed: bool = False


def ways_of(seed, devices=DEVICES, has_mpi=False):
    """One for each device. Most are plain, since the others take several compiles."""
    choices = random.Random(seed)
    for device in DEVICES:
        way = Way(device, from_library=choices.random() < (0.3 if device == "cpu" else 0.15))
        if choices.random() < (0.35 if device == "cpu" else 0.1):
            ranks, share = choices.randint(2, 5), choices.uniform(0.1, 0.6)
            ranks, share = choices.choice([(ranks, 1), (1, share), (ranks, share / ranks)])
            by_mpi = choices.random() < 0.2 and ranks > 1 and has_mpi
            way = replace(way, ranks=ranks, by_mpi=by_mpi, share_of_memory=share)
        if device != "cpu" and way.from_library and seed % 3 == 0:
            way = replace(way, is_printed=True)
        if device in devices:
            yield way


@dataclass
class Launcher(Runner):
    prefix: tuple = ()

    def start(self, *command):
        super().start(*self.prefix, *command)


@dataclass
class PrintedLauncher(Launcher, Printed):
    pass


def run_in(way, case, hpk_bin, folder):
    inputs = dict(case.inputs)
    for name, value in inputs.items():
        if isinstance(value, Sparse):
            inputs[name] = folder / f"{name}.mtx"
            inputs[name].write_text(value.text())
    run = (PrintedLauncher if way.is_printed else Launcher)(
        hpk_bin, folder, way.device, way.from_library
    )
    job = (case.source, inputs, case.outputs)
    if way.ranks == 1 and way.share_of_memory == 1:
        return run(*job)

    team = ("--devices", way.ranks) * (way.ranks > 1 and not way.by_mpi)
    run.prefix = (*MPIRUN, way.ranks) * way.by_mpi
    if way.share_of_memory == 1:
        return with_report(run, *job, team)[0]
    held = sum(getattr(value, "nbytes", 0) for value in inputs.values())
    return under_limit(run, *job, int(held * way.share_of_memory) + 1, team)[0]


def check(way, case, expected, hpk_bin, folder):
    """Raises on a fault. Gives the way that ran: a program that cannot be cut runs whole."""
    while True:
        try:
            assert_agree(run_in(way, case, hpk_bin, folder), expected)
            return way
        except RunError as error:
            message = "".join(re.findall(r"error: .*", str(error)))
            refused = [name for name in re.findall(r"@\w+", message) if name in case.source]
            whole = Way(way.device, way.from_library, is_printed=way.is_printed)
            if refused:
                source = re.sub(rf" *{refused[0]}(\(.*\))?\n", "", case.source)
                if source == case.source:
                    raise
                case = replace(case, source=source)
            elif way != whole and re.search(CANNOT_BE_CUT, str(error)):
                way = whole
            else:
                raise


def reference(case, hpk_bin, folder):
    return run_in(Way("reference"), case, hpk_bin, folder)
