"""What each release made works with this one. The folders beside this file never change."""

import json
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/kernels.hpk"))
GRID = np.random.default_rng(1).integers(0, 9, (300, 260)).astype("f4")
LIMIT = ("--device-memory", "280K")

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def output_of(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["cpu", "gfx90a"])
def run(request, release, hpk_bin):
    """Runs a stored library, and gives its report and outputs."""
    if platform.machine() != "x86_64":
        pytest.skip("the stored libraries are for x86-64")
    device = "cpu" if request.param == "cpu" else f"sim:{request.param}"

    def run_library(kernel, inputs, outputs, *options):
        for name, array in inputs.items():
            np.save(name, array)
        words = [f"{name}={name}.npy" for name in inputs]
        words += [f"--out={name}={name}.npy" for name in outputs]
        library = release / f"{kernel}.{request.param}.so"
        output_of(
            hpk_bin / "hpk-run", library, *words, *options, f"--device={device}", "--report=r"
        )
        return json.loads(Path("r").read_text()), *(np.load(f"{name}.npy") for name in outputs)

    return run_library


@pytest.mark.parametrize(
    ("options", "key"), [((), "seconds"), (LIMIT, "slabs"), (("--devices", 2), "halo_bytes")]
)
def test_a_stencil(run, options, key):
    expected = GRID
    for _ in range(3):
        expected = np.roll(expected, 1, 0) + np.roll(expected, -1, 1)
    report, u, total = run("spread", {"u": GRID}, ["u", "total"], *options)
    assert_array_equal(u, expected)
    assert total == expected.sum(dtype="f8")
    assert report[key] > 0


def test_compressed_arrays(run, monkeypatch):
    smooth = shifted = GRID
    for _ in range(3):
        smooth, shifted = np.pad(smooth, 1), np.pad(shifted, 1)
        smooth = 0.5 * (smooth[:-2, 1:-1] + smooth[2:, 1:-1])
        shifted = shifted[:-2, 1:-1] + shifted[1:-1, 2:]
    monkeypatch.setenv("HPK_SLABS", "1,0")
    report, u, v = run("packed", {"u": GRID, "v": GRID}, ["u", "v"], "--device-memory", "500K")
    assert set(report["codec_errors"]) == {"u", "v"}
    assert_allclose(u, smooth, atol=0.01)
    assert_array_equal(v, shifted)


def test_a_convolution(run):
    x, w = np.resize(GRID, (1, 18, 18, 16)), np.resize(GRID, (3, 3, 16, 16)) - 4
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    _, y = run("layer", {"x": x, "w": w}, ["y"], "--repeat", 2)
    assert_allclose(y, np.einsum("nhvcrs,rsck->nhvk", windows, w).clip(0), atol=0.05)


def test_sparse_matrices(run):
    dense = np.where(GRID[:60, :60] > 7, GRID[60:120, :60], 0).astype("f8")
    scipy.io.mmwrite("A.mtx", scipy.sparse.coo_matrix(dense))
    _, square, y = run("square", {"x": dense[0]}, ["B", "y"], "A=A.mtx")
    assert_array_equal(square, dense @ dense)
    assert_array_equal(y, dense @ dense @ dense[0])


def test_the_target_and_tuning_files(release, hpk_bin, monkeypatch):
    monkeypatch.setenv("HPK_TUNING_FILE", str(release / "tuning.json"))
    options = ["--kernel=spread", "-DNY=512", "-DNX=512", "--target", release / "gpu.json"]
    assert "(tuned)" in output_of(hpk_bin / "hpkc", "explain", release / "kernels.hpk", *options)


def test_headers_and_generated_source(release, hpk_bin):
    flags = output_of(hpk_bin / "hpkc", "--cflags").split()
    output_of("cc", "-fsyntax-only", *flags, release / "layout.c")
    output_of("clang++-22", "-fsyntax-only", "-DHPK_SIM", *flags, "-xc++", release / "spread.hip")


def test_its_symbols_are_there_and_no_later_one_has_their_version(release, hpk_bin):
    libraries = [hpk_bin.parent / "lib" / f"libhpk_{name}.so" for name in ("runtime", "jit")]
    exported = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", *libraries).split()
    stored = set((release / "symbols.txt").read_text().split())
    versions = {symbol.partition("@@")[2] for symbol in stored}
    assert {symbol for symbol in exported if symbol.partition("@@")[2] in versions} == stored
