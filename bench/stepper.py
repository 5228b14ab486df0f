"""The time loop for peers that have none: it calls a compiled kernel for each stage.

Arrays have ghost cells, so that no kernel tests for a boundary.
"""

import time
from collections import deque
from collections.abc import Callable
from itertools import count

import numpy as np
from problems import Array, Arrays, Problem
from solver import Settings, Solver

LINE = 64
PAGE = 4096

# The buffers of each array, newest first. A kernel writes its results to the last of them.
Levels = dict[str, deque[Array]]
Kernel = Callable[[Levels], list[str]]  # Returns the names that it wrote.


def allocate(problem: Problem, number: int) -> Array:
    """Zeros with ghost cells. Rows start on a cache line, and neither they nor arrays alias."""
    radius, item = problem.scheme.radius, np.dtype(problem.dtype).itemsize
    *outer, width = (size + 2 * radius for size in problem.shape)
    pitch = (-(-width * item // LINE) | 1) * LINE
    length = int(np.prod(outer)) * pitch
    memory = np.zeros(length + PAGE, np.uint8)
    start = (number * 5 * LINE - radius * item - memory.ctypes.data) % PAGE
    rows: Array = memory[start : start + length].view(problem.dtype).reshape(*outer, -1)
    return rows[..., :width]


class Stepper(Solver):
    """Unless `in_place`, no kernel is given one buffer to both read and write."""

    kernels: list[Kernel]

    def __init__(self, problem: Problem, threads: int, settings: Settings, in_place: bool) -> None:
        super().__init__(problem, threads, settings)
        buffers = {name: n + (not in_place) for name, n in problem.scheme.levels.items()}
        numbers = count()
        self.levels: Levels = {
            name: deque(allocate(problem, next(numbers)) for _ in range(buffers.get(name, 1)))
            for name in problem.grids
        }
        self.trace: list[Array] = []

    def reset(self) -> None:
        self.trace = []
        for name, (newest, *others) in self.levels.items():
            newest[...] = self.problem.with_ghosts(name)
            for level in others:
                level[...] = 0

    def advance(self, steps: int) -> float:
        start = time.perf_counter()
        for step in range(steps):
            for kernel in self.kernels:
                for name in kernel(self.levels):
                    self.levels[name].rotate()
                    if self.problem.scheme.ghosts.get(name) == "wrap":
                        self.wrap(self.levels[name][0])
            if self.problem.has_points:
                arrays, u = self.problem.arrays, self.interior("u")
                np.add.at(u, tuple(arrays["src"].T), arrays["wavelet"][step])
                self.trace.append(u[tuple(arrays["rec"].T)])
        return time.perf_counter() - start

    def wrap(self, array: Array) -> None:
        radius = self.problem.scheme.radius
        for axis in range(array.ndim):
            planes = array.swapaxes(0, axis)
            planes[:radius] = planes[-2 * radius : -radius]
            planes[-radius:] = planes[radius : 2 * radius]

    def interior(self, name: str) -> Array:
        radius = self.problem.scheme.radius
        return self.levels[name][0][(slice(radius, -radius),) * self.problem.rank]

    def outputs(self) -> Arrays:
        arrays = {name: self.interior(name) for name in self.problem.scheme.levels}
        return arrays | {"trace": np.array(self.trace)}
