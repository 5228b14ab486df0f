"""Writes the measurements as Markdown tables and as JSON."""

import json
import statistics
from dataclasses import asdict
from importlib import metadata

from machine import Machine
from measure import Result, Row
from peers import PEERS
from problems import Problem

MIB = 2**20


def table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *rows])


def peers_of(row: Row) -> list[str]:
    return [name for name in row if name != "hpkc"]


def speedups(row: Row) -> dict[str, float]:
    """hpkc's rate over Devito's and over the best peer's, where they ran."""
    rates = {"Devito": row["Devito"].rate} if "Devito" in row else {}
    if peers_of(row):
        rates["best peer"] = max(row[name].rate for name in peers_of(row))
    return {name: row["hpkc"].rate / rate for name, rate in rates.items()}


def mean_speedups(rows: list[Row]) -> dict[str, float]:
    return {
        name: statistics.geometric_mean(speedups(row)[name] for row in rows)
        for name in speedups(rows[0])
    }


def versions(row: Row) -> dict[str, str]:
    return {name: metadata.version(package) for package, name in PEERS.items() if name in row}


def grid(problem: Problem) -> str:
    return f"{problem.size}{'²³'[problem.rank - 2]}"


def rate(result: Result) -> str:
    spread = (max(result.seconds) - min(result.seconds)) / 2 / statistics.median(result.seconds)
    return f"{result.rate / 1e9:.2f} ±{spread:.0%}"


def heading(machine: Machine, rows: list[Row]) -> str:
    results = [result for row in rows for result in row.values()]
    peers = "".join(f", {name} {version}" for name, version in versions(rows[0]).items())
    return (
        f"Measured on the CPU: {machine.processor}, {machine.threads} threads, "
        f"{machine.cache_bytes // MIB} MiB of last-level cache{peers}.\n"
        f"Time loops run {max(result.problem.steps for result in results)} steps. Rates are in "
        f"Gcell/s: the median of {len(results[0].seconds)} rounds ± half their range."
    )


def rates_table(machine: Machine, rows: list[Row]) -> str:
    means, lines = mean_speedups(rows), []
    for row in rows:
        problem = row["hpkc"].problem
        caches = f"{problem.cells * problem.held / machine.cache_bytes:.1f}"
        ratios = [f"{ratio:.2f}" for ratio in speedups(row).values()]
        lines.append([problem.name, grid(problem), caches, *map(rate, row.values()), *ratios])
    if means:
        blanks = [""] * (2 + len(rows[0]))
        lines.append(["Geometric mean", *blanks, *(f"**{mean:.2f}**" for mean in means.values())])
    head = ["Problem", "Grid", "Arrays / cache", *rows[0], *(f"hpkc / {name}" for name in means)]
    return table(head, lines)


def limits_table(machine: Machine, rows: list[Row]) -> str:
    lines = []
    for row in rows:
        problem = row["hpkc"].problem
        limits = machine.bandwidth_limit(problem), machine.arithmetic_limit(problem)
        shares = [" / ".join(f"{r.rate / limit:.0%}" for limit in limits) for r in row.values()]
        lines.append([problem.name, str(problem.moved), str(problem.flops), *shares])
    return (
        f"Memory moves {machine.update / 1e9:.1f} GB/s in place and {machine.copy / 1e9:.1f} GB/s "
        f"in a copy; arithmetic peaks at {machine.flops / 1e9:.0f} Gflop/s in f32.\n"
        "Shares of the better bandwidth / of peak arithmetic. Only code that takes several steps "
        "in one pass over memory can exceed 100% of the first.\n\n"
    ) + table(["Problem", "Bytes a cell", "Flops a cell", *rows[0]], lines)


def settings_table(rows: list[Row]) -> str:
    lines = [
        [result.problem.name, name, f"{result.difference:.0e}", f"`{json.dumps(result.settings)}`"]
        for row in rows
        for name, result in row.items()
        if name != "hpkc"
    ]
    return table(["Problem", "Peer", "Difference from hpkc", "Fastest settings"], lines)


def peers_markdown(machine: Machine, rows: list[Row]) -> str:
    parts = [heading(machine, rows), rates_table(machine, rows), limits_table(machine, rows)]
    return "\n\n".join(parts + [settings_table(rows)] * bool(peers_of(rows[0]))) + "\n"


def sizes_markdown(machine: Machine, rows: list[Row]) -> str:
    lines = []
    for row in rows:
        plain, *others = row.values()
        cells = [f"{grid(result.problem)}: {rate(result)}" for result in row.values()]
        extra = [f"{plain.rate / result.rate - 1:+.0%}" for result in others]
        lines.append([plain.problem.name, *cells, *extra])
    kinds = list(rows[0])
    head = ["Problem", *map(str.capitalize, kinds), *(f"Time a cell, {k}" for k in kinds[1:])]
    return f"{heading(machine, rows)}\n\n{table(head, lines)}\n"


def as_json(machine: Machine, rows: list[Row]) -> str:
    results = [
        {
            "problem": result.problem.name,
            "column": name,
            "shape": result.problem.shape,
            "steps": result.problem.steps,
            "seconds": result.seconds,
            "cells_per_second": result.rate,
            "share_of_bandwidth": result.rate / machine.bandwidth_limit(result.problem),
            "share_of_arithmetic": result.rate / machine.arithmetic_limit(result.problem),
            "difference": result.difference,
            "settings": result.settings,
        }
        for row in rows
        for name, result in row.items()
    ]
    document = {"version": 1, "machine": asdict(machine), "peers": versions(rows[0])}
    means = {"mean_speedups": mean_speedups(rows)} if "hpkc" in rows[0] else {}
    return json.dumps(document | means | {"results": results}, indent=1) + "\n"
