"""Times hpkc beside its peers, compares their outputs, and writes tables, JSON and a plot."""

import argparse
import os
import sys
from pathlib import Path

import report
from machine import measure_machine
from measure import at_awkward_sizes, beside_peers
from peers import PEERS
from plot import plot
from problems import PROBLEMS
from with_hpkc import ROOT

SMALLEST_SCALE = 1 / 16


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS), help="by default all")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="by default all; or none")
    add("--sizes", action="store_true", help="time hpkc alone, at odd sizes and powers of two")
    add("--scale", type=float, default=1, help="multiplies the cells along each axis")
    add("--steps", type=int, default=50)
    add("--rounds", type=int, default=3)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--out", type=Path, default=ROOT / "build" / "bench", help="for results and peers' tuning")
    options = parser.parse_args()
    if min(options.steps, options.rounds, options.threads) < 1:
        parser.error("--steps, --rounds and --threads must be at least 1")
    if not options.scale >= SMALLEST_SCALE:
        parser.error(f"--scale must be at least {SMALLEST_SCALE}")
    return options


def main() -> None:
    options = parse_options()
    folder = options.out.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    machine = measure_machine(options.threads, folder)

    rows = []
    for name in options.problems:
        problem = PROBLEMS[name].scaled(machine.cache_bytes, options.scale, options.steps)
        if options.sizes:
            rows.append(at_awkward_sizes(problem, machine, options.rounds, folder))
        else:
            rows.append(beside_peers(problem, options.peers, machine, options.rounds, folder))
        rates = ", ".join(f"{column} {report.rate(result)}" for column, result in rows[-1].items())
        print(f"{name}: {rates}", file=sys.stderr)

    stem = folder / ("sizes" if options.sizes else "peers")
    text = (report.sizes_markdown if options.sizes else report.peers_markdown)(machine, rows)
    stem.with_suffix(".md").write_text(text)
    stem.with_suffix(".json").write_text(report.as_json(machine, rows))
    plot(machine, rows, stem.with_suffix(".png"))
    print(f"\n{text}\nWrote {stem}.md, .json and .png")


if __name__ == "__main__":
    main()
