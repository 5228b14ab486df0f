"""The CPU's blocked contractions, at sizes that end blocks, chunks, panels and tiles unevenly."""

import json

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from runner import call

NHWC = """
kernel layer(x: {T}[N, H, W, C] boundary zero, @constant w: {T}[K, 3, 3, C],
             inout y: f32[N, H, W, K]) {{
  {how} y[n, i, j, k] = y[n, i, j, k]
    + sum(r in 0..3, s in 0..3, c in 0..C: x[n, i+r-1, j+s-1, c] * w[k, r, s, c]);
}}"""
NCHW = """
kernel layer(x: {T}[N, C, H, W] boundary zero, w: {T}[K, C, 3, 3], inout y: f32[N, K, H, W]) {{
  {how} y[n, k, i, j] = y[n, k, i, j]
    + sum(c in 0..C, r in 0..3, s in 0..3: x[n, c, i+r-1, j+s-1] * w[k, c, r, s]);
}}"""
# N, H, W, C, K
SHAPES = [(1, 1, 1, 1, 1), (2, 5, 7, 3, 9), (1, 23, 19, 70, 37), (3, 4, 9, 131, 300)]
SHAPES += [(0, 3, 3, 2, 2), (1, 3, 3, 0, 2)]


def uniform(rng, *shape, dtype=np.float32):
    return rng.uniform(-1, 1, shape).astype(dtype)


def windows(x):
    """Axes n, i, j, c, r, s."""
    padded = np.pad(x.astype(np.float64), [(0, 0), (1, 1), (1, 1), (0, 0)])
    return sliding_window_view(padded, (3, 3), (1, 2))


def convolve(x, w):
    return np.tensordot(windows(x), w, [(4, 5, 3), (1, 2, 3)])


def assert_close(actual, expected):
    assert np.linalg.norm(actual - expected) <= 1e-5 * np.linalg.norm(expected)


@pytest.fixture
def run_on_threads(on, hpk_bin, tmp_path):
    """Runs a library, whose sizes are unknown, and gives `y` and the report."""

    def run(program, inputs, threads):
        command = [hpk_bin / "hpk-run", on("cpu library").library(program), "--device=cpu"]
        for name, array in inputs.items():
            np.save(tmp_path / f"{name}.npy", np.ascontiguousarray(array))
            command.append(f"{name}={tmp_path / name}.npy")
        y, report = tmp_path / "out.npy", tmp_path / "report.json"
        call(*command, f"--threads={threads}", f"--out=y={y}", f"--report={report}")
        return np.load(y), json.loads(report.read_text())

    return run


@pytest.mark.parametrize(
    ("source", "how", "storage"),
    [
        (NHWC, "@gemm", "f32"),
        (NHWC, "@winograd(4)", "f32"),
        (NHWC, "@direct", "f32"),
        (NCHW, "@gemm", "f16"),
        (NCHW, "@winograd(2)", "f32"),
    ],
    ids=["nhwc gemm", "nhwc winograd", "nhwc direct", "nchw gemm", "nchw winograd"],
)
def test_any_size_gives_the_same_bits_on_any_threads(run_on_threads, rng, source, how, storage):
    program, dtype = source.format(how=how, T=storage), storage.replace("f", "float")
    order = (0, 3, 1, 2) if source is NCHW else (0, 1, 2, 3)
    for n, height, width, c, k in SHAPES:
        x, w = uniform(rng, n, height, width, c, dtype=dtype), uniform(rng, k, 3, 3, c, dtype=dtype)
        y = uniform(rng, n, height, width, k)
        inputs = {"x": x.transpose(order), "w": w.transpose(order), "y": y.transpose(order)}
        alone, shared = (run_on_threads(program, inputs, threads)[0] for threads in (1, 5))
        assert_close(alone, (y + convolve(x, w)).transpose(order))
        np.testing.assert_array_equal(alone, shared)


def test_largest_tile_is_accurate_and_its_workspace_small(run_on_threads, rng):
    c, k = 1024, 16
    inputs = {"x": uniform(rng, 1, 24, 24, c), "w": uniform(rng, k, 3, 3, c)}
    inputs["y"] = np.zeros((1, 24, 24, k), np.float32)
    y, report = run_on_threads(NHWC.format(how="@winograd(6)", T="f32"), inputs, threads=16)
    assert_close(y, convolve(inputs["x"], inputs["w"]))
    x_bytes, w_bytes, y_bytes = (array.nbytes for array in inputs.values())
    filters = w_bytes + 1.02 * w_bytes * 64 / 9  # With a little padding.
    assert report["peak_device_bytes"] - filters <= 2 * (x_bytes + y_bytes)


def test_long_sum_of_a_filter_gradient_is_accurate(on, rng):
    program = """
    kernel gradient(x: f32[N, H, W, C] boundary zero, dy: f32[N, H, W, K], out y: f32[K, 3, 3, C]) {
      y[k, r, s, c] = sum(n in 0..N, i in 0..H, j in 0..W: x[n, i+r-1, j+s-1, c] * dy[n, i, j, k]);
    }"""
    x, dy = abs(uniform(rng, 4, 200, 200, 3)), abs(uniform(rng, 4, 200, 200, 5))
    expected = np.tensordot(dy, windows(x), [(0, 1, 2), (0, 1, 2)]).transpose(0, 2, 3, 1)
    assert_close(on("cpu")(program, {"x": x, "dy": dy}, ["y"])["y"], expected)
