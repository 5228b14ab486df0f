"""ONNX's convolution cases, and small ones after faults that other libraries have shipped."""

import json

import numpy as np
import pytest
from convolutions import Layer, assert_within_bound
from runner import ROOT

DATA = ROOT.parent / "shared" / "data"
CASES = sorted(path.parent for path in DATA.glob("*conv*/*/attrs.json"))
# Winograd spreads NaN over a tile, and its error follows the tile's largest value.
NEED_EXACT_SUMS = {"5a_nan", "5b_inf", "8_cancellation"}
WAYS = [(way, conv) for conv in ("winograd", "gemm", "auto") for way in ("cpu", "sim:gfx90a")]


def ways_for(request, case):
    """Unless all are asked for, ONNX's cases take one way each, in turn."""
    if request.config.getoption("--all-convolution-cases"):
        return WAYS
    if case.parent.name == "onnx-conv":
        return [WAYS[CASES.index(case) % len(WAYS)]]
    return WAYS[2:4] if case.name in NEED_EXACT_SUMS else WAYS[:2]


@pytest.mark.skipif(not CASES, reason=f"{DATA} is absent")
@pytest.mark.parametrize("case", CASES or [None], ids=lambda case: case and case.name)
def test_gives_the_stored_answer(request, on, case):
    attributes = json.loads((case / "attrs.json").read_text())
    inputs = {path.stem: np.load(path) for path in case.glob("*.npy")}
    expected = inputs.pop("y")
    inputs.setdefault("b", np.zeros(len(inputs["w"]), expected.dtype))
    layer = Layer(
        *(tuple(attributes[key]) for key in ("kernel_shape", "strides", "dilations", "pads")),
        groups=attributes["group"],
        element=f"f{8 * expected.itemsize}",
    )
    for way, conv in ways_for(request, case):
        if conv == "winograd" and case.name in NEED_EXACT_SUMS:
            continue
        actual = layer.run(on(way), inputs, ["--conv", conv])
        if case.name in NEED_EXACT_SUMS:
            np.testing.assert_allclose(actual, expected, rtol=1e-6)
        else:
            assert_within_bound(actual, expected.astype(np.float64), layer.element)
