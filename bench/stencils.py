"""Times hpkc beside Devito in alternating rounds, compares their outputs, and prints a table."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from problems import PROBLEMS, Problem, Result
from with_devito import Devito
from with_hpkc import Hpkc

TOLERANCE = 1e-4


def difference(ours: Result, theirs: Result) -> float:
    """The largest difference in any output, relative to that output's largest value."""
    errors = [
        np.abs(ours.outputs[name] - expected).max() / np.abs(expected).max()
        for name, expected in theirs.outputs.items()
    ]
    return float(np.max(errors))


def measure(problem: Problem, threads: int, rounds: int) -> str:
    """One row of the table."""
    with tempfile.TemporaryDirectory() as folder:
        hpkc, devito = Hpkc(problem, threads, Path(folder)), Devito(problem, threads)
        times: list[tuple[float, float]] = []
        worst = 0.0
        for _ in range(rounds):
            ours, theirs = hpkc.run(), devito.run()
            error = difference(ours, theirs)
            if not error <= TOLERANCE:
                sys.exit(f"{problem.name}: the outputs differ by {error:.1e} of their largest value")
            worst = max(worst, error)
            times.append((ours.seconds, theirs.seconds))

    rates = [problem.updates / statistics.median(side) / 1e9 for side in zip(*times, strict=True)]
    ratios = [theirs / ours for ours, theirs in times]
    blocks = " x ".join(str(size) for size in devito.blocks.values())
    return (
        f"| {problem.name} | {rates[0]:.2f} | {rates[1]:.2f} | {statistics.median(ratios):.2f} "
        f"({min(ratios):.2f} to {max(ratios):.2f}) | {worst:.0e} | {blocks} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PROBLEMS, help="run one problem")
    parser.add_argument("--size", type=int, default=384, help="cells along each axis")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    print(
        f"Measured on the CPU: {options.size}^3 cells, {options.steps} steps, {options.threads} "
        f"threads, Devito {Devito.version}; medians of {options.rounds} rounds.\n"
    )
    print("| Problem | hpkc, Gcell/s | Devito, Gcell/s | Ratio (range) | Difference | Devito's blocks |")
    print("|---|---|---|---|---|---|")
    for name in [options.only] if options.only else PROBLEMS:
        problem = PROBLEMS[name](options.size, options.steps)
        print(measure(problem, options.threads, options.rounds), flush=True)


if __name__ == "__main__":
    main()
