"""The problems in Devito, with OpenMP and with block sizes from its autotuner."""

from typing import Any

import devito
import numpy as np
import sympy
from devito.core import autotuning
from problems import Arrays, Problem
from schemes import Expr, Fields
from solver import TRIAL_STEPS, Settings, Solver

HALO = 8  # Wider than any radius, so that rows start on a vector.

devito.configuration["language"] = "openmp"
devito.configuration["log-level"] = "ERROR"
devito.configuration["autopadding"] = True
autotuning.options["squeezer"] = TRIAL_STEPS - 1


class Select(devito.symbolics.InlineIf):  # type: ignore[misc]
    """C's `?:`. Devito's passes rebuild it with `evaluate`, which InlineIf and Piecewise refuse."""

    def __new__(cls, *operands: Expr, evaluate: bool = False) -> Any:
        return super().__new__(cls, *operands)


class Functions(Fields):
    """The arrays as Devito's functions. Changing ones have no more time levels than they need."""

    def __init__(self, problem: Problem) -> None:
        extent = (problem.size - 1,) * problem.rank
        self.grid = devito.Grid(shape=problem.shape, extent=extent, dtype=problem.dtype)
        self.advanced: set[str] = set()
        levels = dict(problem.scheme.levels)
        if not problem.has_time_loop:
            # The autotuner needs a time loop, from which constant inputs would be hoisted.
            levels = dict.fromkeys(problem.grids, 1)
        self.functions = {name: self.declare(name, levels.get(name)) for name in problem.grids}

    def declare(self, name: str, levels: int | None) -> Any:
        common = {"name": f"{name}_", "grid": self.grid, "space_order": HALO}
        if levels is None:
            return devito.Function(**common)
        return devito.TimeFunction(**common, save=devito.Buffer(levels))

    def read(self, name: str, age: int, offsets: tuple[int, ...]) -> Expr:
        function = self.functions[name]
        place = {x: x + k * x.spacing for x, k in zip(self.grid.dimensions, offsets, strict=True)}
        t = self.grid.stepping_dim
        place[t] = t + ((name in self.advanced) - age) * t.spacing
        return function.subs(place)

    def zero_if_positive(self, test: Expr, value: Expr) -> Expr:
        return Select(sympy.Gt(test, 0, evaluate=False), sympy.S.Zero, value)

    def wrap(self, name: str) -> list[Any]:
        """Copies each face of the new level to the halo opposite."""
        u, axes = self.functions[name], list(self.grid.dimensions)

        def face(axis: int, index: int) -> Expr:
            return u[(self.grid.stepping_dim + 1, *axes[:axis], index, *axes[axis + 1 :])]

        return [
            devito.Eq(face(axis, ghost), face(axis, ghost % size))
            for axis, size in enumerate(self.grid.shape)
            for ghost in (-1, size)
        ]


class Peer(Solver):
    @staticmethod
    def candidates(problem: Problem) -> list[Settings]:
        """By default the last axis is not blocked, which leaves a plane with nothing to tune."""
        return [{"blockinner": inner} for inner in (False, True)[: 4 - problem.rank]]

    def __init__(self, problem: Problem, threads: int, settings: Settings) -> None:
        super().__init__(problem, threads, settings)
        fields = Functions(problem)
        self.functions, equations = fields.functions, []
        for stage in problem.scheme.stages:
            values = stage(fields, problem.scalars)
            equations += [devito.Eq(self.functions[name].forward, values[name]) for name in values]
            fields.advanced.update(values)
        for name, mode in problem.scheme.ghosts.items():
            equations += fields.wrap(name) if mode == "wrap" else []
        if problem.has_points:
            source, self.receivers = (self.points(name, fields.grid) for name in ("src", "rec"))
            source.data[:] = problem.arrays["wavelet"][:, None]
            u = self.functions["u"].forward
            equations += [source.inject(field=u, expr=source), self.receivers.interpolate(expr=u)]

        options = ("advanced", {"blockinner": settings["blockinner"]})
        self.operator = devito.Operator(equations, subs=fields.grid.spacing_map, opt=options)
        self.reset()
        if "blocks" not in settings:
            effort = ("aggressive", "destructive")
            tuned = self.operator.arguments(autotune=effort, **self.arguments(problem.steps))
            blocks = {name: int(n) for name, n in tuned.items() if name.endswith("_blk0_size")}
            self.settings = settings | {"blocks": blocks}

    def points(self, name: str, grid: Any) -> Any:
        cells = self.problem.arrays[name].astype(self.problem.dtype)
        return devito.SparseTimeFunction(
            name=name, grid=grid, npoint=len(cells), nt=self.problem.steps, coordinates=cells
        )

    def arguments(self, steps: int) -> dict[str, int]:
        return {"time_m": 0, "time_M": steps - 1, "nthreads": self.threads}

    def reset(self) -> None:
        unused = HALO - self.problem.scheme.radius
        cells = (slice(unused, -unused),) * self.problem.rank
        for name, function in self.functions.items():
            data = np.asarray(function.data_with_halo)
            data[...] = 0
            (data[0] if function.is_TimeFunction else data)[cells] = self.problem.with_ghosts(name)

    def advance(self, steps: int) -> float:
        """By Devito's own timers, around its generated loops alone."""
        summary = self.operator.apply(**self.arguments(steps), **self.settings["blocks"])
        return float(sum(entry.time for entry in summary.values()))

    def outputs(self) -> Arrays:
        arrays = {
            name: np.asarray(self.functions[name].data[self.problem.steps % levels])
            for name, levels in self.problem.scheme.levels.items()
        }
        if self.problem.has_points:
            arrays["trace"] = np.asarray(self.receivers.data)
        return arrays
