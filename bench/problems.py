"""The benchmark problems: an example program, and inputs that hpkc and its peers all get."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import schemes
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


@dataclass(frozen=True)
class Problem:
    """`name` is that of the file in examples/, and `size` the cells along each axis.

    For one cell, `held` is the bytes in arrays (a second buffer too, if a step needs one), and
    `moved` those of a step that reads each array once and writes each changed one once. `flops`
    counts the additions and multiplications in the HPK source, and a repeated value once.
    """

    name: str
    rank: int
    size: int
    scheme: schemes.Scheme
    make_arrays: Callable[["Problem"], Arrays]
    scalars: Mapping[str, float]
    held: int
    moved: int
    flops: int
    dtype: type[np.floating[Any]] = np.float32
    has_time_loop: bool = True
    steps: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,) * self.rank

    @property
    def cells(self) -> int:
        return int(self.size**self.rank)

    @property
    def repeats(self) -> int:
        """A single pass is too short to time once, so the best of several counts."""
        return 1 if self.has_time_loop else 5

    @cached_property
    def arrays(self) -> Arrays:
        return self.make_arrays(self)

    @property
    def has_points(self) -> bool:
        """Whether sources at `src` add a `wavelet` to `u`, and receivers at `rec` fill `trace`."""
        return "src" in self.arrays

    @property
    def grids(self) -> list[str]:
        """The arrays that cover the grid."""
        inputs = [name for name, array in self.arrays.items() if array.ndim == self.rank]
        return list(dict.fromkeys([*self.scheme.levels, *inputs]))

    @property
    def outputs(self) -> list[str]:
        return [*self.scheme.levels] + ["trace"] * self.has_points

    def rate(self, seconds: float) -> float:
        """Cells updated in a second."""
        return self.cells * self.steps / seconds

    def with_ghosts(self, name: str) -> Array:
        """An array's first values, with the scheme's radius of ghost cells on every side."""
        array = self.arrays.get(name, np.zeros(self.shape, self.dtype))
        radius, widths = self.scheme.radius, []
        for extent in array.shape:
            before = radius - max(extent - self.size, 0) // 2  # Less any halo of its own.
            widths.append((before, self.size + 2 * radius - extent - before))
        mode = self.scheme.ghosts.get(name)
        return np.pad(array, widths, mode) if mode else np.pad(array, widths)

    def scaled(self, cache_bytes: int, scale: float, steps: int) -> "Problem":
        """Grown if need be to 8 times the cache, and then with each axis times `scale`."""
        size = self.size
        while size**self.rank * self.held < 8 * cache_bytes:
            size += 128
        size = 16 * max(round(size * scale / 16), 1)  # Whole vectors, which the peers' rows are.
        return replace(self, size=size, steps=steps if self.has_time_loop else 1)


def noise(problem: Problem, **ranges: tuple[float, float]) -> Arrays:
    random = np.random.default_rng(1)
    return {
        name: low + (high - low) * random.random(problem.shape, np.float32).astype(problem.dtype)
        for name, (low, high) in ranges.items()
    }


def heat(problem: Problem) -> Arrays:
    return noise(problem, u=(0, 1))


def wave(problem: Problem) -> Arrays:
    """A Ricker source in the middle of a medium that gets faster with depth."""
    depth = np.linspace(1.5, 4.0, problem.size, dtype=np.float32)
    phase = np.pi * 0.04 * (np.arange(problem.steps) - 25.0)
    middle = problem.size // 2
    line = np.arange(max(middle - 16, 0), min(middle + 16, problem.size))
    return {
        "vp": np.ascontiguousarray(np.broadcast_to(depth[:, None, None], problem.shape)),
        "wavelet": ((1 - 2 * phase**2) * np.exp(-(phase**2))).astype(np.float32),
        "src": np.full((1, 3), middle, dtype=np.int32),
        "rec": np.array([(middle, middle, x) for x in line], dtype=np.int32),
    }


def fdtd(problem: Problem) -> Arrays:
    """With no `inv_eps` in the walls, a peer may update all three fields over the whole grid."""
    arrays = noise(problem, ez=(-1, 1), hx=(-1, 1), hy=(-1, 1), inv_eps=(0.2, 1))
    for name in ("ez", "inv_eps"):
        arrays[name] = np.pad(arrays[name][1:-1, 1:-1], 1)
    return arrays | {"hx": arrays["hx"][:, :-1].copy(), "hy": arrays["hy"][:-1]}


def elastic(problem: Problem) -> Arrays:
    fields = dict.fromkeys(problem.scheme.levels, (-1.0, 1.0))
    return noise(problem, **fields, **dict.fromkeys(("buoyancy", "lambda", "mu"), (0.5, 2.0)))


def gray_scott(problem: Problem) -> Arrays:
    return noise(problem, u=(0.3, 1), v=(0, 0.5))


def hdiff(problem: Problem) -> Arrays:
    wider = (problem.size + 4, problem.size + 4, problem.size)
    return noise(problem, c=(0, 1)) | {"f": np.random.default_rng(2).random(wider)}


STEP = {"dt": 1.0, "h": 10.0}
REACTION = {"du": 0.16, "dv": 0.08, "feed": 0.035, "kill": 0.065}
PROBLEMS = {
    problem.name: problem
    for problem in [
        Problem("heat2d", 2, 8192, schemes.heat(2), heat, {"alpha": 0.2}, 8, 8, 6),
        Problem("heat3d", 3, 384, schemes.heat(3), heat, {"alpha": 0.1}, 8, 8, 8),
        Problem("wave3d", 3, 384, schemes.WAVE, wave, STEP, 12, 16, 35),
        Problem("fdtd", 2, 4608, schemes.FDTD, fdtd, {"dt": 0.5}, 16, 28, 12),
        Problem("elastic", 2, 3072, schemes.ELASTIC, elastic, STEP, 32, 52, 71),
        Problem("gray_scott", 2, 6144, schemes.GRAY_SCOTT, gray_scott, REACTION, 16, 16, 23),
        Problem("hdiff", 3, 256, schemes.HDIFF, hdiff, {}, 24, 24, 16, np.float64, False),
    ]
}
