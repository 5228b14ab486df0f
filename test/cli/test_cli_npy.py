"""Whatever NumPy writes is read as NumPy reads it, and NumPy reads what is written."""

from pathlib import Path

import numpy as np
import pytest


def copy(sh, array, element="T", device="reference", version=None):
    extents = ", ".join(f"N{axis}" for axis in range(array.ndim))
    sh.program(f"kernel k(x: {element}[{extents}], out y: {element}[{extents}]) {{ y = x; }}")
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    sh(f"hpkc run k.hpk --device {device} x=x.npy --out y=y.npy")
    return np.load("y.npy")


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("kind", "?bBhHiIlLefdgFDG")
def test_every_numeric_type_converts(sh, kind, byte_order):
    values = np.array([[0, 1, 100], [3, 127, 5]]).astype(np.dtype(kind).newbyteorder(byte_order))
    for order in "CF":
        assert np.array_equal(copy(sh, values.copy(order), "f64"), values)


@pytest.mark.parametrize(
    ("given", "bound"),
    [(same, same) for same in ["?", "u1", "i4", "i8", "f2", "f4", "f8"]]
    + [("i2", "i4"), ("u4", "i8"), (">f8", "f8")],
)
def test_the_first_array_binds_a_named_type(sh, given, bound):
    result = copy(sh, np.array([1, 0, 1], given))
    assert result.dtype == np.dtype(bound)
    assert result.tolist() == [1, 0, 1]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_header_version(sh, version):
    assert copy(sh, np.array([1.5, -2.5]), version=version).tolist() == [1.5, -2.5]


def test_fortran_order_is_not_scrambled(sh, device):
    sh.program(
        "kernel k(x: f32[M, N], out y: f32[M, N], out d: f32[M, N - 1]) {"
        "  y = x; d[i, j] = x[i, j + 1] - x[i, j]; }",
        x=np.array([[1, 2, 3], [4, 5, 6]], "f4", order="F"),
    )
    assert Path("x.npy").read_bytes().endswith(np.array([1, 4, 2, 5, 3, 6], "f4").tobytes())
    sh(f"hpkc run k.hpk --device {device} x=x.npy --out y=y.npy --out d=d.npy")
    assert np.load("y.npy").tolist() == [[1, 2, 3], [4, 5, 6]]
    assert np.load("d.npy").tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("device", ["cpu", "sim:gfx90a"])
def test_arrays_that_move_in_many_pieces(sh, device, order):
    values = np.random.default_rng(1).random((131, 67, 259)).astype(">f8", order)
    assert np.array_equal(copy(sh, values, "f32", device), values.astype("f4"))


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 2, 4)])
def test_empty_arrays(sh, device, shape):
    assert copy(sh, np.zeros(shape, "f4", order="F"), device=device).shape == shape


def test_floats_round_as_numpy_rounds_them(sh):
    values = np.append(np.random.default_rng(2).normal(0, 100, 999), [np.nan, np.inf, 1e-7])
    assert np.array_equal(copy(sh, values, "f16"), values.astype("f2"), equal_nan=True)


def test_bf16_is_saved_as_f32(sh, device):
    result = copy(sh, np.array([1, 257, 259], "f4"), "bf16", device)
    assert result.dtype == np.float32
    assert result.tolist() == [1, 256, 260]


def test_scalars_go_through_files_of_rank_0(sh, device):
    sh.program("kernel k(a: f32, out b: f16, out c: u8) { b = 2 * a; c = 300; }", a=1.25)
    sh(f"hpkc run k.hpk --device {device} a=a.npy --out b=b.npy --out c=c.npy")
    b, c = np.load("b.npy"), np.load("c.npy")
    assert (b.shape, b.dtype, b, c.dtype, c) == ((), np.float16, 2.5, np.uint8, 255)


@pytest.mark.parametrize(
    ("element", "values", "complaint"),
    [
        ("i32", np.array([[1, 2], [2.5, 4]]), "cell [1, 0] of `x.npy` is 2.5"),
        ("i32", np.array([[1, 2], [2.5, 4]], order="F"), "cell [1, 0] of `x.npy` is 2.5"),
        ("i32", np.array([[0, np.nan]]), "cell [0, 1] of `x.npy` is nan"),
        ("u8", np.array([[255, 256]]), "is 256"),
        ("f32", np.array([[2**24 + 1]]), "is 16777217"),
        ("i64", np.array([[2**63]], "u8"), "i64 cannot hold"),
        ("bool", np.array([[1, 2]]), "is 2"),
        ("f32", np.array([[1, 1j]]), "cell [0, 1] of `x.npy` is complex"),
        ("f32", np.array([["a"]]), "not numbers"),
        ("f32", np.array([[None]]), "not numbers"),
        ("f32", np.zeros((1, 1), [("a", "f4")]), "named fields"),
    ],
)
def test_a_conversion_that_would_change_a_value_is_refused(sh, element, values, complaint):
    sh.program(f"kernel k(x: {element}[M, N], out y: {element}[M, N]) {{ y = x; }}", x=values)
    sh.fails("hpkc run k.hpk --device reference x=x.npy --out y=y.npy", "input `x: ", complaint)
