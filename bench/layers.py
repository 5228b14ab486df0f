"""Times hpkc beside oneDNN on the layers of well-known networks, and compares their outputs."""

import argparse
import csv
import json
import os
import re
import statistics
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from layer import Layer, Report, Trial
from machine import processor_name
from report import table
from with_hpkc import ROOT

TOLERANCE = 2e-5  # Each side may be 1e-5 from the exact answer.


@dataclass
class Result:
    """The reports of each round."""

    layer: Layer
    batch: int
    hpkc: list[Report]
    onednn: list[Report]
    difference: float

    @property
    def seconds(self) -> list[float]:
        """hpkc's median, and oneDNN's."""
        sides = self.hpkc, self.onednn
        return [statistics.median(report["seconds"] for report in side) for side in sides]

    @property
    def speedup(self) -> float:
        return self.seconds[1] / self.seconds[0]

    def cells(self) -> list[str]:
        work = self.layer.flops(self.batch) / 1e9
        times = [f"{1e3 * seconds:.3f} ({work / seconds:.0f})" for seconds in self.seconds]
        kernel = self.hpkc[0]["kernel"]
        figures = [f"{self.speedup:.2f}", f"{self.difference:.0e}"]
        return [self.layer.name, str(self.batch), kernel, *times, *figures]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run-layers", description=__doc__)
    add = parser.add_argument
    shapes = ROOT.parent / "shared" / "data" / "conv-layers.csv"
    add("--table", type=Path, default=shapes, help="the shapes; bench/README.md has its columns")
    add("--layers", type=re.compile, default="", help="a regular expression for their names")
    add("--batches", type=int, nargs="+", default=[1, 8])
    add("--conv", choices=["auto", "winograd", "gemm", "direct"], default="auto")
    add("--library", action="store_true", help="compile ahead of time, without the sizes")
    add("--rounds", type=int, default=3)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--out", type=Path, default=ROOT / "build" / "bench", help="for the results")
    options = parser.parse_args()
    if min(*options.batches, options.rounds, options.threads) < 1:
        parser.error("--batches, --rounds and --threads must be at least 1")
    if not options.table.is_file():
        parser.error(f"there is no table of layers at {options.table}; name one with --table")
    with options.table.open() as file:
        rows = [row for row in csv.DictReader(file) if options.layers.search(row["name"])]
    if not rows:
        parser.error(f"no layer's name matches {options.layers.pattern}")
    options.layers = [Layer(row.pop("name"), **{k: int(row[k]) for k in row}) for row in rows]
    return options


def measure(layer: Layer, batch: int, options: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory(dir=options.out) as folder:
        trial = Trial(layer, batch, options.threads, Path(folder))
        trial.compile(options.conv, options.library)
        ours: list[Report] = []
        theirs = []
        for _ in range(options.rounds):
            ours.append(trial.hpkc(*["--out=y=y.npy"] * (not ours)))
            theirs.append(trial.onednn())
        result = Result(layer, batch, ours, theirs, trial.difference())
    if not result.difference <= TOLERANCE:
        raise SystemExit(f"{layer.name}: hpkc and oneDNN differ by {result.difference:.1e}")
    print(*result.cells(), sep="\t", file=sys.stderr)
    return result


def summary(results: list[Result]) -> str:
    """A line for each network, whose name begins those of its layers, at each batch."""
    networks: dict[tuple[str, int], list[Result]] = {}
    for result in results:
        networks.setdefault((result.layer.name.split("_")[0], result.batch), []).append(result)
    lines = []
    for (network, batch), members in networks.items():
        ours, theirs = (sum(r.layer.count * r.seconds[side] for r in members) for side in (0, 1))
        ratios = [result.speedup for result in members]
        figures = theirs / ours, statistics.geometric_mean(ratios), min(ratios)
        lines.append([network, str(batch), *(f"{figure:.2f}" for figure in figures)])
    return table(["Network", "Batch", "Speed-up of the total", "Geometric mean", "Least"], lines)


def main() -> None:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    results = [measure(layer, n, options) for n in options.batches for layer in options.layers]

    head = ["Layer", "Batch", "Kernel", "hpkc", "oneDNN", "Speed-up", "Difference"]
    text = (
        f"Measured on the CPU: {processor_name()}, {options.threads} threads, f32, oneDNN "
        f"{results[0].onednn[0]['version']}.\nTimes are in ms, the median of {options.rounds} "
        "rounds, with the Gflop/s of a direct convolution in brackets.\n\n"
        f"{table(head, [result.cells() for result in results])}\n\n{summary(results)}\n"
    )
    stem = options.out / "layers"
    stem.with_suffix(".md").write_text(text)
    document = {"version": 1, "results": list(map(asdict, results))}
    stem.with_suffix(".json").write_text(json.dumps(document, indent=1) + "\n")
    print(f"\n{text}\nWrote {stem}.md and .json")


if __name__ == "__main__":
    main()
