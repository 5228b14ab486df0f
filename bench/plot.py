"""Draws each rate as a share of the bandwidth limit, which puts all problems on one scale."""

from pathlib import Path

from machine import Machine
from matplotlib.figure import Figure
from measure import Row


def plot(machine: Machine, rows: list[Row], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(rows[0])
    for column, name in enumerate(rows[0]):
        results = [row[name] for row in rows]
        shares = [100 * r.rate / machine.bandwidth_limit(r.problem) for r in results]
        places = [place - 0.4 + (column + 0.5) * width for place in range(len(rows))]
        bars = axes.bar(places, shares, width, label=name)
        axes.bar_label(bars, [f"{r.rate / 1e9:.2f}" for r in results], fontsize=7)
    axes.axhline(100, color="black", linestyle="--", linewidth=1)
    axes.set_xticks(range(len(rows)), [result.problem.name for result in results])
    axes.set_ylabel("% of the bandwidth limit of one step a pass")
    axes.set_title(f"{machine.processor}, {machine.threads} threads; labels are Gcell/s")
    figure.legend(loc="outside right upper")
    figure.savefig(path, dpi=150)
