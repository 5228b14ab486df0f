"""The equations of each example, written once for every peer's symbolic expressions.

Each is factored as its HPK program is, so that no peer starts with more arithmetic.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Expr = Any
Stencil = Callable[..., Expr]  # From an offset along each axis to the value there.
Scalars = Mapping[str, float]


class Fields(ABC):
    """A peer's view of the arrays from one cell."""

    @abstractmethod
    def read(self, name: str, age: int, offsets: tuple[int, ...]) -> Expr:
        """`age` is 0 for the newest time level, and 1 for the one before."""

    @abstractmethod
    def zero_if_positive(self, test: Expr, value: Expr) -> Expr: ...

    def shared(self, stencil: Stencil) -> Stencil:
        """Marks values that neighbouring cells share, which a peer may choose to store."""
        return stencil

    def __getitem__(self, name: str) -> Stencil:
        return lambda *offsets: self.read(name, 0, offsets)


Stage = Callable[[Fields, Scalars], dict[str, Expr]]


@dataclass(frozen=True)
class Scheme:
    """A step is `stages` in order, each giving new values for some arrays over the whole grid.

    `levels` has the buffers that each changing array needs: 1 to update it in place.
    `ghosts` says, in numpy.pad's words, what lies outside an array if not zeros.
    """

    stages: tuple[Stage, ...]
    radius: int
    levels: Mapping[str, int]
    ghosts: Mapping[str, Literal["wrap", "edge"]] = field(default_factory=dict)


def ring(u: Stencil, rank: int, distance: int) -> Expr:
    """The sum of the cells at this distance along each axis."""
    cells = [
        u(*(step * (other == axis) for other in range(rank)))
        for axis in range(rank)
        for step in (-distance, distance)
    ]
    return sum(cells[1:], cells[0])


def heat(rank: int) -> Scheme:
    def step(f: Fields, s: Scalars) -> dict[str, Expr]:
        u, alpha = f["u"], s["alpha"]
        return {"u": (1 - 2 * rank * alpha) * u(*[0] * rank) + alpha * ring(u, rank, 1)}

    return Scheme((step,), 1, {"u": 2})


def wave(f: Fields, s: Scalars) -> dict[str, Expr]:
    u, weights = f["u"], [-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]
    laplace = sum((weights[k] * ring(u, 3, k) for k in range(1, 5)), 3 * weights[0] * u(0, 0, 0))
    vp = f["vp"](0, 0, 0)
    factor = (s["dt"] / s["h"]) ** 2 * vp * vp
    return {"u": 2 * u(0, 0, 0) - f.read("u", 1, (0, 0, 0)) + factor * laplace}


def magnetic(f: Fields, s: Scalars) -> dict[str, Expr]:
    ez = f["ez"]
    return {
        "hx": f["hx"](0, 0) - s["dt"] * (ez(0, 1) - ez(0, 0)),
        "hy": f["hy"](0, 0) + s["dt"] * (ez(1, 0) - ez(0, 0)),
    }


def electric(f: Fields, s: Scalars) -> dict[str, Expr]:
    curl = f["hy"](0, 0) - f["hy"](-1, 0) - f["hx"](0, 0) + f["hx"](0, -1)
    return {"ez": f["ez"](0, 0) + s["dt"] * f["inv_eps"](0, 0) * curl}


def dx(u: Stencil, i: int = 0) -> Expr:
    return 9 / 8 * (u(i + 1, 0) - u(i, 0)) - 1 / 24 * (u(i + 2, 0) - u(i - 1, 0))


def dz(u: Stencil, j: int = 0) -> Expr:
    return dx(lambda a, b: u(b, a), j)


def velocity(f: Fields, s: Scalars) -> dict[str, Expr]:
    b, half = f["buoyancy"], s["dt"] / s["h"] / 2
    return {
        "vx": f["vx"](0, 0) + half * ((b(0, 0) + b(1, 0)) * (dx(f["sxx"]) + dz(f["sxz"], -1))),
        "vz": f["vz"](0, 0) + half * ((b(0, 0) + b(0, 1)) * (dx(f["sxz"], -1) + dz(f["szz"]))),
    }


def stress(f: Fields, s: Scalars) -> dict[str, Expr]:
    mu, r = f["mu"], s["dt"] / s["h"]
    exx, ezz = r * dx(f["vx"], -1), r * dz(f["vz"], -1)
    pressure = f["lambda"](0, 0) * (exx + ezz)
    shear = mu(0, 0) + mu(1, 0) + mu(0, 1) + mu(1, 1)
    return {
        "sxx": f["sxx"](0, 0) + pressure + 2 * mu(0, 0) * exx,
        "szz": f["szz"](0, 0) + pressure + 2 * mu(0, 0) * ezz,
        "sxz": f["sxz"](0, 0) + r / 4 * (shear * (dz(f["vx"]) + dx(f["vz"]))),
    }


def react(f: Fields, s: Scalars) -> dict[str, Expr]:
    u, v = f["u"](0, 0), f["v"](0, 0)
    reaction = u * v * v
    return {
        "u": u + s["du"] * (ring(f["u"], 2, 1) - 4 * u) - reaction + s["feed"] * (1 - u),
        "v": v + s["dv"] * (ring(f["v"], 2, 1) - 4 * v) + reaction - (s["feed"] + s["kill"]) * v,
    }


def diffuse(f: Fields, s: Scalars) -> dict[str, Expr]:
    u = f["f"]
    lap = f.shared(
        lambda i, j, k: 4 * u(i, j, k) - ring(lambda a, b: u(i + a, j + b, k), 2, distance=1)
    )

    def flux(di: int, dj: int) -> Stencil:
        def limited(i: int, j: int, k: int) -> Expr:
            value = lap(i + di, j + dj, k) - lap(i, j, k)
            return f.zero_if_positive(value * (u(i + di, j + dj, k) - u(i, j, k)), value)

        return f.shared(limited)

    down, right = flux(1, 0), flux(0, 1)
    outflow = down(0, 0, 0) - down(-1, 0, 0) + right(0, 0, 0) - right(0, -1, 0)
    return {"result": u(0, 0, 0) - f["c"](0, 0, 0) * outflow}


WAVE = Scheme((wave,), 4, {"u": 2})
FDTD = Scheme((magnetic, electric), 1, {"ez": 1, "hx": 1, "hy": 1})
ELASTIC = Scheme(
    (velocity, stress),
    2,
    dict.fromkeys(("vx", "vz", "sxx", "szz", "sxz"), 1),
    {"buoyancy": "edge", "mu": "edge"},
)
GRAY_SCOTT = Scheme((react,), 1, {"u": 2, "v": 2}, {"u": "wrap", "v": "wrap"})
HDIFF = Scheme((diffuse,), 2, {"result": 1})
