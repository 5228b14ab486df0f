"""Compares many made-up programs with the reference evaluator, and keeps those that fail.

    python3 test/programs/hunt.py 0:5000 found/
    python3 test/programs/hunt.py 1234:1235 found/ --shrink

Each failure gets a folder with the program, its inputs, and the commands and messages in `log`.
"""

import argparse
import contextlib
import io
import os
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner import ROOT, RunError
from shrink import shrink
from trials import DEVICES, Case, Way, check, reference, ways_of

BIN = Path(os.environ.get("HPK_BIN", ROOT / "build" / "bin")).resolve()


def attempt(way, case, expected, folder):
    """The way that ran, or else the fault; and what was run."""
    with contextlib.redirect_stdout(io.StringIO()) as log:
        try:
            return check(way, case, expected, BIN, folder), log.getvalue()
        except Exception as fault:
            return fault, log.getvalue()


def expected_of(case, folder):
    with contextlib.redirect_stdout(io.StringIO()):
        return reference(case, BIN, folder)


def smallest(way, case, fault, folder):
    def still_fails(source):
        smaller = replace(case, source=source)
        try:
            outcome, _ = attempt(way, smaller, expected_of(smaller, folder), folder)
        except (RunError, AssertionError):
            return False
        return type(outcome) is type(fault) and str(outcome)[:9] == str(fault)[:9]

    return replace(case, source=shrink(case.source, still_fails))


def try_seed(options, seed):
    case, counts = Case.of(seed), Counter(programs=1)
    has_mpi = bool(shutil.which("mpirun")) and (BIN.parent / "lib" / "libhpk_mpi.so").exists()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["HPK_CACHE_DIR"] = str(folder / "cache")
        try:
            expected, ways = expected_of(case, folder), ways_of(seed, options.devices, has_mpi)
        except (RunError, AssertionError):
            expected, ways = {}, [Way("reference")]
        for way in ways:
            outcome, _ = attempt(way, case, expected, folder)
            if isinstance(outcome, Way):
                counts[outcome.device] += 1
                counts["from a library"] += outcome.from_library
                counts["as printed"] += outcome.is_printed
                counts["on ranks"] += outcome.ranks > 1
                counts["under a limit"] += outcome.share_of_memory < 1
                continue
            counts["faults"] += 1
            print(f"seed {seed}, {way}: {' '.join(str(outcome).split())[:200]}", flush=True)
            kept = options.found / f"{seed}-{way.device.removeprefix('sim:')}"
            kept.mkdir(parents=True, exist_ok=True)
            failing = smallest(way, case, outcome, folder) if options.shrink else case
            wanted = expected_of(failing, folder) if options.shrink else expected
            outcome, log = attempt(way, failing, wanted, kept)
            (kept / "log").write_text(f"{log}\n{outcome}\n")
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seeds", metavar="FIRST:END")
    parser.add_argument("found", type=Path, help="a folder for the failures")
    parser.add_argument("--devices", nargs="+", default=DEVICES, choices=DEVICES)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--shrink", action="store_true", help="make each failing program small")
    options = parser.parse_args()
    options.found = options.found.resolve()
    with ProcessPoolExecutor(options.jobs) as pool:
        seeds = range(*map(int, options.seeds.split(":")))
        counts = sum(pool.map(partial(try_seed, options), seeds), Counter())
    print(", ".join(f"{name}: {count}" for name, count in sorted(counts.items())))
    return counts["faults"] > 0


if __name__ == "__main__":
    raise SystemExit(main())
