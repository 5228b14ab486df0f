"""The GPU's kernels for contractions: their answers and counts in sim, and their assembly."""

import json
import runpy

import numpy as np
import pytest
from convolutions import Layer, assert_within_bound, stored_as
from runner import ROOT, call

report_kernels = runpy.run_path(str(ROOT / "bench" / "main_loop.py"))["report_kernels"]

WINOGRAD, GEMM = ["--conv", "winograd"], ["--conv", "gemm"]
PAPER = [
    ("gfx90a", "f16"),
    ("gfx90a", "f32"),
    ("gfx942", "f16"),
    ("gfx942", "f32"),
    ("gfx1100", "f16"),
]
PRODUCT = """
    kernel product(a: T[M, K], b: T[K, N], out c: T[M, N]) {
      @gemm
      c[i, j] = sum(k in 0..K: a[i, k] * b[k, j]);
    }"""


def vgg(element, channels_last=True):
    return Layer.same((3, 3), element=element, channels_last=channels_last, constant=True)


def counted(run, check):
    """The kernels that `check` launches, with sim's counters."""
    report = run.folder / "report.json"
    check(["--report", report])
    return [kernel for kernel in json.loads(report.read_text())["kernels"] if kernel["launches"]]


@pytest.mark.parametrize(
    ("target", "element", "channels_last", "options"),
    [
        ("gfx942", "f16", True, WINOGRAD),
        ("sm_80", "bf16", True, GEMM),
        ("gfx928", "f32", False, GEMM),
    ],
)
def test_one_library_serves_every_shape(on, rng, target, element, channels_last, options):
    """Images from one pixel, strips of tiles that break anywhere, and odd channels."""
    run = on(f"sim:{target} library")
    for shape in [(1, 1, 1, (1, 1)), (3, 40, 70, (5, 9)), (1, 7, 5, (3, 71)), (9, 16, 8, (2, 3))]:
        vgg(element, channels_last).check(run, rng, *shape, options)


@pytest.mark.parametrize(("target", "element"), PAPER)
def test_winograd_halves_the_products_in_one_launch_without_conflicts(on, rng, target, element):
    """On VGG-16's smallest images, where the last tiles of a workgroup waste most."""
    run, (batch, channels, size) = on(f"sim:{target}"), (8, 64, 14)
    shape = batch, channels, channels, (size, size)
    transform, fused = counted(
        run, lambda more: vgg(element).check(run, rng, *shape, WINOGRAD + more)
    )
    assert (transform["matrix_flops"], fused["launches"]) == (0, 1)
    assert 0 < fused["matrix_flops"] <= batch * size**2 * channels**2 * 9
    assert fused["lds_cycles"] > 0 == fused["lds_conflict_cycles"]


@pytest.mark.parametrize(("target", "element"), PAPER)
def test_winograd_keeps_the_matrix_cores_busy(on, target, element):
    """With sizes that are not known, which serves all layers and leaves the fewest registers."""
    run = on(f"sim:{target}")
    source = run.path_of(vgg(element).source())
    assembly = call(run.bin / "hpkc", source, "--target", target, "--emit", "asm", *WINOGRAD)
    kernels = {kernel.kernel: kernel for kernel in report_kernels(assembly)}
    assert not any(kernel.scratch_bytes for kernel in kernels.values())
    fused = kernels["layer_winograd"]
    assert fused.loads_ahead == fused.global_loads > 0
    assert fused.waves_per_simd >= 2
    assert fused.share >= 0.55


@pytest.mark.parametrize(
    ("target", "taps", "tile"), [("gfx90a", (3, 3), 4), ("gfx1201", (5, 2), 2), ("gfx942", (3,), 6)]
)
def test_other_winograd_tiles(on, rng, target, taps, tile):
    class Directed(Layer):
        def source(self):
            return super().source().replace("  y[", f"  @winograd({tile}) y[")

    Directed.same(taps).check(on(f"sim:{target}"), rng, 2, 9, 20, (11, 27)[-len(taps) :])


@pytest.mark.parametrize(
    ("target", "element"), [("gfx950", "f16"), ("gfx90a", "f64"), ("gfx1030", "f32")]
)
def test_a_long_sum_is_shared_out_without_conflicts(on, rng, target, element):
    run = on(f"sim:{target}")
    a, b = (stored_as(element, rng.uniform(0, 1, shape)) for shape in [(9, 20001), (20001, 7)])

    def check(options):
        c = run(PRODUCT, {"a": a, "b": b}, ["c"], options)["c"]
        assert_within_bound(c, a.astype(float) @ b.astype(float), element)

    parts, join = counted(run, check)
    assert join["name"] == "product_join"
    assert parts["lds_cycles"] > 0 == parts["lds_conflict_cycles"]


def test_the_padding_of_tiles_makes_no_nan(on, rng):
    """Lanes beyond the ends load the first cell of a factor, which here is Inf."""
    a, b = (rng.integers(1, 5, shape).astype(np.float16) for shape in [(5, 11), (11, 3)])
    a[0, 0] = b[0, 0] = np.inf
    a[3, 10] = np.nan
    expected = (a[:, :, None] * b).sum(axis=1)
    on("sim:gfx942").expect(PRODUCT, {"a": a, "b": b}, {"c": expected})


def test_a_wrong_layout_in_the_table_gives_wrong_answers(on, rng, tmp_path):
    """Hygon's instruction with MFMA's accumulator. sim keeps to its own account of the chip."""
    accumulator = {"row": "e0 e1 l4 l5", "column": "l0 l1 l2 l3"}
    instructions = [{"name": "mmac_16x16x16_f16", "c": accumulator}]
    wrong = tmp_path / "wrong.json"
    wrong.write_text(
        json.dumps({"version": 1, "base": "gfx928", "matrix_instructions": instructions})
    )
    a, b = (rng.integers(-4, 5, (32, 32)).astype(np.float16) for _ in "ab")
    for target, agrees in [("gfx928", True), (wrong, False)]:
        c = on(f"sim:{target}")(PRODUCT, {"a": a, "b": b}, ["c"])["c"]
        assert np.array_equal(c, a @ b) == agrees


def test_tf32_is_only_on_request(on):
    """tf32 has ten bits of fraction, so it drops the 2^-12."""
    a, b = np.full((32, 32), 1 + 2**-12, np.float32), np.eye(32, dtype=np.float32)
    run = on("sim:sm_80")
    run.expect(PRODUCT, {"a": a, "b": b}, {"c": a})
    run.expect(PRODUCT, {"a": a, "b": b}, {"c": np.ones_like(a)}, options=["--tf32"])
