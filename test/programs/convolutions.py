"""Convolution layers as HPK source, with their answers from NumPy in f64."""

import itertools
import json
import math
from dataclasses import dataclass

import numpy as np
from runner import call

ERROR_BOUNDS = {"f64": 1e-13, "f32": 1e-5, "f16": 2e-3, "bf16": 1.5e-2}
NUMPY_PADDING = {"zero": "constant", "clamp": "edge", "periodic": "wrap", "mirror": "reflect"}


def stored_as(element, values):
    """The nearest values that the type holds, in the type of a file for it."""
    if element != "bf16":
        return values.astype(element.replace("f", "float"))
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x8000) & 0xFFFF0000).view(np.float32)


def assert_within_bound(actual, expected, element):
    assert actual.shape == expected.shape
    error = np.linalg.norm(actual.astype(np.float64) - expected)
    assert error <= ERROR_BOUNDS[element] * np.linalg.norm(expected)


def explained(run, program, options=()):
    """What `hpkc explain` says of each kernel, for the runner's device."""
    target = run.device.removeprefix("sim:")
    command = ["explain", run.path_of(program), "--json", "--target", target, *options]
    return json.loads(call(run.bin / "hpkc", *command))["kernels"]


@dataclass
class Layer:
    """Arrays go in and out as in ONNX: x is [N, C, ...], and w is [K, C / groups, ...]."""

    taps: tuple
    strides: tuple
    dilations: tuple
    pads: tuple  # All leading ones, and then all trailing ones.
    groups: int = 1
    element: str = "f32"
    channels_last: bool = False
    rule: str = "zero"
    flipped: bool = False
    fused: bool = False  # With a skip connection and a leaky ReLU.
    constant: bool = False

    @classmethod
    def same(cls, taps, **more):
        """Stride 1, and an output as large as the input."""
        pads = [(count - 1) // 2 for count in taps] + [count // 2 for count in taps]
        return cls(taps, (1,) * len(taps), (1,) * len(taps), tuple(pads), **more)

    def axes(self):
        rank = len(self.taps)
        return zip(
            self.taps, self.strides, self.dilations, self.pads[:rank], self.pads[rank:], strict=True
        )

    def ordered(self, first, channel, rest):
        parts = [first, *rest, channel] if self.channels_last else [first, channel, *rest]
        return ", ".join(map(str, parts))

    def source(self):
        rank = len(self.taps)
        sizes, outputs, taps = "DHW"[-rank:], "hij"[-rank:], "qrs"[-rank:]
        extents, cells, ranges = [], [], []
        for size, output, tap, axis in zip(sizes, outputs, taps, self.axes(), strict=True):
            count, stride, dilation, before, after = axis
            extents.append(
                f"({size} + {before + after - dilation * (count - 1) - 1}) div {stride} + 1"
            )
            offset = f"({count - 1} - {tap})" if self.flipped else tap
            cells.append(f"{stride} * {output} + {dilation} * {offset} - {before}")
            ranges.append(f"{tap} in 0..{count}")
        channel = f"k div (K div {self.groups}) * CG + c" if self.groups > 1 else "c"
        image = f"x[{self.ordered('n', channel, cells)}]"
        term = f"{image} * w[{self.ordered('k', 'c', taps)}]"
        value = f"b[k] + sum({', '.join(ranges)}, c in 0..CG: {term})"
        cell = self.ordered("n", "k", outputs)
        x, w, y = (
            f"{self.element}[{self.ordered(*axes)}]"
            for axes in (
                ("N", f"{self.groups} * CG", sizes),
                ("K", "CG", self.taps),
                ("N", "K", extents),
            )
        )
        return f"""
            fn leaky(v) = max(v, v / 4);
            kernel layer(x: {x} boundary {self.rule}, {"@constant" * self.constant} w: {w},
                         b: {self.element}[K], {f"skip: {y}," * self.fused} out y: {y}) {{
              y[{cell}] = {f"leaky({value} + skip[{cell}])" if self.fused else value};
            }}"""

    def convolve(self, x, w):
        """In f64, tap by tap."""
        padding = [(0, 0), (0, 0)] + [axis[3:] for axis in self.axes()]
        padded = np.pad(x.astype(np.float64), padding, NUMPY_PADDING[self.rule])
        w = w.astype(np.float64)
        if self.flipped:
            w = np.flip(w, tuple(range(2, w.ndim)))
        total = 0
        for tap in itertools.product(*map(range, self.taps)):
            window = [
                slice(dilation * at, size - dilation * (count - 1 - at), stride)
                for at, size, (count, stride, dilation, _, _) in zip(
                    tap, padded.shape[2:], self.axes(), strict=True
                )
            ]
            cells = padded[(..., *window)]
            grouped = cells.reshape(len(x), self.groups, w.shape[1], math.prod(cells.shape[2:]))
            weights = w[(..., *tap)].reshape(self.groups, len(w) // self.groups, w.shape[1])
            total = total + (weights @ grouped).reshape(len(x), len(w), *cells.shape[2:])
        return total

    def run(self, run, inputs, options=()):
        def lay_out(array):
            moves = self.channels_last and array.ndim > 1
            return np.ascontiguousarray(np.moveaxis(array, 1, -1) if moves else array)

        laid_out = {name: lay_out(array) for name, array in inputs.items()}
        y = run(self.source(), laid_out, ["y"], options)["y"]
        return np.moveaxis(y, -1, 1) if self.channels_last else y

    def check(self, run, rng, batch, channels, filters, image, options=()):
        """`channels` and `filters` are those of one group."""

        def uniform(*shape):
            return stored_as(self.element, rng.uniform(-1, 1, shape))

        x = uniform(batch, self.groups * channels, *image)
        w = uniform(self.groups * filters, channels, *self.taps)
        inputs = {"x": x, "w": w, "b": uniform(len(w))}
        expected = self.convolve(x, w) + inputs["b"].reshape(-1, *[1] * len(image))
        if self.fused:
            inputs["skip"] = uniform(*expected.shape)
            expected += inputs["skip"]
            expected = np.maximum(expected, expected / 4)
        assert_within_bound(self.run(run, inputs, options), expected, self.element)
