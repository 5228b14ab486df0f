"""The benchmark problems: an example program, and inputs that hpkc and its peers all get."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Problem:
    """`name` is that of the file in examples/."""

    name: str
    size: int
    steps: int
    arrays: dict[str, Array]
    scalars: dict[str, float]
    outputs: tuple[str, ...]

    @property
    def updates(self) -> int:
        return self.size**3 * self.steps


@dataclass(frozen=True)
class Result:
    seconds: float
    outputs: dict[str, Array]


def heat3d(size: int, steps: int) -> Problem:
    u = np.random.default_rng(1).random((size,) * 3, dtype=np.float32)
    return Problem("heat3d", size, steps, {"u": u}, {"steps": steps, "alpha": 0.1}, ("u",))


def wave3d(size: int, steps: int) -> Problem:
    """A Ricker source in the middle of a medium that gets faster with depth."""
    depth = np.linspace(1.5, 4.0, size, dtype=np.float32)
    phase = np.pi * 0.04 * (np.arange(steps) - 25.0)
    middle = size // 2
    line = np.arange(max(middle - 16, 0), min(middle + 16, size))
    arrays: dict[str, Array] = {
        "vp": np.ascontiguousarray(np.broadcast_to(depth[:, None, None], (size,) * 3)),
        "wavelet": ((1 - 2 * phase**2) * np.exp(-(phase**2))).astype(np.float32),
        "src": np.full((1, 3), middle, dtype=np.int32),
        "rec": np.array([(middle, middle, x) for x in line], dtype=np.int32),
    }
    return Problem("wave3d", size, steps, arrays, {"dt": 1.0, "h": 10.0}, ("u", "trace"))


PROBLEMS = {"heat3d": heat3d, "wave3d": wave3d}
