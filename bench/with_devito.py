"""The same problems in Devito, with OpenMP and with block sizes from its autotuner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import devito
import numpy as np
from problems import Array, Problem, Result


@dataclass(frozen=True)
class Formulation:
    equations: list[Any]
    reset: Callable[[], None]
    outputs: Callable[[], dict[str, Array]]


def unit_grid(size: int) -> Any:
    """Devito's halos stay zero, which is HPK's `boundary zero`."""
    return devito.Grid(shape=(size,) * 3, extent=(size - 1,) * 3, dtype=np.float32)


def heat3d(problem: Problem) -> Formulation:
    u = devito.TimeFunction(name="u", grid=unit_grid(problem.size), space_order=2)

    def reset() -> None:
        u.data[0] = problem.arrays["u"]

    step = devito.Eq(u.forward, u + problem.scalars["alpha"] * u.laplace)
    return Formulation([step], reset, lambda: {"u": np.array(u.data[problem.steps % 2])})


def wave3d(problem: Problem) -> Formulation:
    """Two time levels, the new one over the oldest, as in the HPK program."""
    grid = unit_grid(problem.size)
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=8, save=devito.Buffer(2))
    vp = devito.Function(name="vp", grid=grid)
    vp.data[:] = problem.arrays["vp"]

    def points(name: str) -> Any:
        cells = problem.arrays[name]
        return devito.SparseTimeFunction(
            name=name, grid=grid, npoint=len(cells), nt=problem.steps, coordinates=cells
        )

    source, receivers = points("src"), points("rec")
    source.data[:, 0] = problem.arrays["wavelet"]

    def reset() -> None:
        u.data[:] = 0

    scale = problem.scalars["dt"] / problem.scalars["h"]
    equations = [
        devito.Eq(u.forward, 2 * u - u.backward + (vp * scale) ** 2 * u.laplace),
        source.inject(field=u.forward, expr=source),
        receivers.interpolate(expr=u.forward),
    ]
    return Formulation(
        equations,
        reset,
        lambda: {"u": np.array(u.data[problem.steps % 2]), "trace": np.array(receivers.data)},
    )


class Devito:
    version: str = devito.__version__

    def __init__(self, problem: Problem, threads: int) -> None:
        devito.configuration["language"] = "openmp"
        devito.configuration["log-level"] = "ERROR"
        self.formulation = {"heat3d": heat3d, "wave3d": wave3d}[problem.name](problem)
        spacing = unit_grid(problem.size).spacing_map
        self.operator = devito.Operator(self.formulation.equations, subs=spacing)
        self.arguments = {"time_m": 0, "time_M": problem.steps - 1, "nthreads": threads}

        self.formulation.reset()
        tuned = self.operator.arguments(autotune=("aggressive", "destructive"), **self.arguments)
        self.blocks = {name: int(size) for name, size in tuned.items() if name.endswith("_blk0_size")}

    def run(self) -> Result:
        """The time is that of Devito's own timers, around its generated loops alone."""
        self.formulation.reset()
        summary = self.operator.apply(**self.arguments, **self.blocks)
        return Result(sum(entry.time for entry in summary.values()), self.formulation.outputs())
