"""Kinds of fault that other stencil compilers have shipped, each with the right answer."""

import numpy as np
import pytest
from pieces import with_report
from printed import Printed
from runner import RunError, assert_agree, call_from_c


def test_an_array_thinner_than_the_halo(run):
    program = """
        fn window(u, i) = sum(k in -4..5: u[i + k]);
        kernel thin(z: f32[M] boundary zero, p: f32[N] boundary periodic, c: f32[N] boundary clamp,
                    out zs: f32[M], out ps: f32[N], out cs: f32[N]) {
          zs[i] = window(z, i);
          ps[i] = window(p, i);
          cs[i] = window(c, i);
        }"""
    three = np.float32([1, 10, 100])
    expected = {
        "zs": [15, 21, 28, 36, 45, 54, 52, 49, 45, 40],
        "ps": [333, 333, 333],
        "cs": [315, 414, 513],
    }
    run.expect(program, {"z": np.arange(1, 11, dtype=np.float32), "p": three, "c": three}, expected)


INCREMENT = "kernel increment(inout a: f32[N]) { a[i] = a[i] + 1; }"
ODD_SIZES = (1, 3, 5, 7, 130, 257)


@pytest.mark.parametrize("way", ["cpu", "sim:gfx90a library", "sim:gfx1100 library"])
def test_an_array_smaller_than_a_tile_is_updated_once(on, way):
    for n in ODD_SIZES:
        on(way).expect(INCREMENT, {"a": np.zeros(n, np.float32)}, {"a": np.ones(n)})


def test_no_access_touches_the_pages_around_an_array(on):
    program = """
        kernel increment(inout a: f32[N] boundary clamp) {
          a[i] = a[i] + 1;
          a[i] = (a[i-1] + a[i+1]) / 2;
        }"""
    script = f"""
page = mmap.PAGESIZE
floats = np.frombuffer(mmap.mmap(-1, 3 * page), np.float32).reshape(3, -1)
for guard in floats[0], floats[2]:
    assert ctypes.CDLL(None).mprotect(address(guard), c_size_t(page), 0) == 0
for n in {ODD_SIZES}:
    for a in floats[1, :n], floats[1, -n:]:
        floats[1] = 0
        assert library.increment(queue, address(a), c_int64(n)) == 0
        print(a.min(), a.max(), floats[1].sum())
"""
    expected = [f"1.0 1.0 {n}.0" for n in ODD_SIZES for _ in range(2)]
    assert call_from_c(on("cpu"), program, script) == expected


def test_a_null_scalar_result_is_refused(on):
    script = """
runtime.hpk_last_error.restype = ctypes.c_char_p
print(library.total(queue, address(np.ones(3, np.float32)), None, c_int64(3)))
print(runtime.hpk_last_error().decode())
"""
    program = "kernel total(a: f32[N], out s: f32) { s = sum(i in 0..N: a[i]); }"
    expected = ["1", "`s` is null, but is a scalar that is written"]
    assert call_from_c(on("cpu"), program, script) == expected


FIBONACCI = """
    kernel fibonacci(inout u: i32[N], inout old: i32[N], steps: i32, slots: i32,
                     out snapshots: i32[slots, N]) {
      for t in 0..steps {
        if t % 3 == 0 { snapshots[t div 3, i] = u[i]; }
        old[i] = u[i] + old[i];
        swap(u, old);
      }
    }"""


def test_the_result_does_not_depend_on_the_parity_of_the_steps(run):
    start = {"u": np.ones(5, np.int32), "old": np.zeros(5, np.int32), "slots": 3}
    for steps, value in enumerate([1, 1, 2, 3, 5, 8, 13, 21]):
        run.expect(FIBONACCI, start | {"steps": steps}, {"u": [value] * 5})
    halfway = run(FIBONACCI, start | {"steps": 3}, ["u", "old"])
    run.expect(FIBONACCI, start | halfway | {"steps": 4}, {"u": [21] * 5})
    run.expect(FIBONACCI, start | {"steps": 7}, {"snapshots": [[1] * 5, [3] * 5, [13] * 5]})
    with pytest.raises(RunError, match="`snapshots` is written"):
        run(FIBONACCI, start | {"steps": 7, "slots": 2}, ["u"])


def test_a_shift_through_a_copy_keeps_its_dependence(run):
    program = """
        kernel shift(inout q: f32[N], inout direct: f32[N]) {
          var t = q;
          forall i in 1..N { q[i] = t[i-1]; }
          forall i in 1..N { direct[i] = direct[i-1]; }
        }"""
    for n in (5, 100_000):
        q = np.arange(1, n + 1, dtype=np.float32)
        shifted = np.r_[1, q[:-1]]
        run.expect(program, {"q": q, "direct": q}, {"q": shifted, "direct": shifted})


def test_counts_do_not_overflow_32_bits(run):
    program = """
        kernel count(edge: u8[N], out cells: i64, out bytes: i64) {
          cells = N * N * N;
          bytes = sum(i in 0..N: 4 * N * N);
        }"""
    expected = {"cells": 2_171_747_375, "bytes": 8_686_989_500}
    run.expect(program, {"edge": np.zeros(1295, np.uint8)}, expected)


def test_offsets_do_not_overflow_32_bits(on):
    program = """
        kernel gather(flat: u8[L], rows: u8[5, W], at: i64[5], out picked: u8[3, 5]) {
          picked[0, i] = flat[at[i]];
          picked[1, i] = flat[i * W];
          picked[2, i] = rows[i, 0];
        }"""
    script = """
NO_RESERVE = 0x4000
space = np.frombuffer(mmap.mmap(-1, 5 << 30, mmap.MAP_PRIVATE | NO_RESERVE), np.uint8)
at, picked = np.arange(5) << 30, np.zeros((3, 5), np.uint8)
space[at] = 1, 2, 3, 4, 5
arrays = [address(array) for array in (space, space, at, picked)]
assert library.gather(queue, *arrays, c_int64(5 << 30), c_int64(1 << 30)) == 0
print(*picked, sep="\\n")
"""
    assert call_from_c(on("cpu"), program, script) == ["[1 2 3 4 5]"] * 3


@pytest.mark.parametrize("device", ["cpu", "sim:gfx90a"])
def test_the_cache_notices_a_changed_type(on, device):
    program = """
        kernel absorb(x: f64[N], out y: f64[N]) {
          var t: %s[N];
          t[i] = x[i] + 1;
          y[i] = t[i] - x[i];
        }"""
    for element, answer in (("f32", 0), ("f32", 0), ("f64", 1), ("f32", 0)):
        on(device).expect(program % element, {"x": np.array([16_777_216.0])}, {"y": [answer]})


LEAST, MOST = -(2**63), 2**63 - 1


@pytest.mark.parametrize(
    ("begin", "end", "step"),
    [
        (0, 10**18, 10**17),
        (LEAST, MOST, 2**62),
        (LEAST, MOST, MOST),
        (LEAST, MOST, 1),
        (-5, MOST, 3),
        (MOST - 7, MOST, 2),
        (MOST, LEAST, 5),
        (LEAST, LEAST, 1),
    ],
)
def test_ranges_may_span_all_of_i64(run, begin, end, step):
    program = """
        kernel walk(a: i64, b: i64, s: i64, out seen: i64[4, 12]) {
          var n = 0;
          for k in a..b by s { seen[0, n] = k; n += 1; if n == 12 { break; } }
          n = 0;
          for k in reverse a..b by s { seen[1, n] = k; n += 1; if n == 12 { break; } }
          n = 0;
          for k in reverse 0..b { seen[2, n] = k; n += 1; if n == 12 { break; } }
          n = 0;
          for k in reverse a..b by 7 { seen[3, n] = k; n += 1; if n == 12 { break; } }
        }"""
    stepped = range(begin, end, step)
    ranges = [stepped, stepped[::-1], range(end)[::-1], range(begin, end, 7)[::-1]]
    seen = [[*each[:12], *[0] * 12][:12] for each in ranges]
    run.expect(program, {"a": begin, "b": end, "s": step}, {"seen": seen})


def test_a_sum_may_stride_over_all_of_i64(run):
    program = """
        kernel count(a: i64[N], b: i64, out c: i64[N]) {
          c[i] = sum(k in a[i]..b by 1000000000000000000: 1);
        }"""
    starts = [LEAST, 0, 5 * 10**18, MOST] * 9
    counts = [len(range(start, MOST, 10**18)) for start in starts]
    run.expect(program, {"a": np.array(starts), "b": MOST}, {"c": counts})


def test_a_remainder_of_zero_has_the_divisors_sign(run):
    program = """
        kernel sign(x: f64[N], y: f64[N], out r: f64[N], out folded: f64) {
          r[i] = 1 / (x[i] % y[i]);
          folded = 1 / (-4.0 % 2.0);
        }"""
    inputs = {"x": np.array([-4.0, 4, -4, 4]), "y": np.array([2.0, 2, -2, -2])}
    run.expect(program, inputs, {"r": [np.inf, np.inf, -np.inf, -np.inf], "folded": np.inf})


def test_a_sum_of_matrices_waits_for_the_check_of_their_shapes(run, tmp_path):
    program = """
        kernel add(A: csr f64[N, N], B: csr f64[M, M], x: f64[N], inout y: f64[N], n: i32) {
          repeat n { y += (A + B) * x; }
        }"""
    inputs = {"x": np.ones(200_000), "y": np.ones(200_000)}
    for name, size in (("A", 200_000), ("B", 1)):
        inputs[name] = tmp_path / f"{name}.mtx"
        header = "%%MatrixMarket matrix coordinate real general"
        inputs[name].write_text(f"{header}\n{size} {size} 1\n1 1 2\n")
    with pytest.raises(RunError, match=r"200000.* 1"):
        run(program, inputs | {"n": 2}, ["y"])
    if run.from_library:
        run.expect(program, inputs | {"n": 0}, {"y": inputs["y"]})


def test_a_product_that_is_only_checked(run):
    program = """
        kernel check(a: f32[M, K], b: f32[K, N]) {
          var t: f32[M, N];
          t[i, j] = sum(k in 0..K: a[i, k] * b[k, j]);
          forall i in 0..M, j in 0..N { let q = 1 div i32(t[i, j]); }
        }"""
    ones = np.ones((32, 32), "f4")
    assert run(program, {"a": ones, "b": ones}, []) == {}
    with pytest.raises(RunError, match="by zero"):
        run(program, {"a": ones, "b": 0 * ones}, [])


def test_no_loop_runs_on_what_a_fault_left_unset(run):
    program = """
        kernel chase(next: i64[N], w: f32[M], out y: f32[M]) {
          var n = 0;
          for k in 0..N { n += next[next[k]]; }
          y[i] = sum(j in 0..n % 1000000000000: w[i] * f32(j));
        }"""
    with pytest.raises(RunError, match="`next` is read at index 99"):
        run(program, {"next": np.array([1, 99, 0]), "w": np.ones(1000, "f4")}, ["y"])


def test_a_constant_that_is_written_in_pieces_is_prepared_again(on):
    layer = """
        kernel layer(x: f32[1, 18, 18, 32], @constant w: f32[3, 3, 32, 32],
                     out y: f32[1, 16, 16, 32]) {
          y[n, h, v, k] = sum(r in 0..3, s in 0..3, c in 0..32: x[n, h+r, v+s, c] * w[r, s, c, k]);
        }"""
    run = on("cpu")
    double = run.library("kernel double_it(inout w: f32[N]) { w[i] += w[i]; }")
    script = f"""
x, w, y = np.ones(18 * 18 * 32, "f4"), np.ones(9 * 32 * 32, "f4"), np.zeros(16 * 16 * 32, "f4")
def convolve():
    assert library.layer(queue, address(x), address(w), address(y)) == 0
    print(round(y[0]))
convolve()
entry = (c_void_p * 2).in_dll(ctypes.CDLL({str(double)!r}), "hpk_library_pieces")[1]
store, size = (c_void_p * 4)(w.ctypes.data), c_int64(w.size)
arguments = (c_void_p * 2)(ctypes.addressof(store), ctypes.addressof(size))
assert ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_void_p)(entry)(queue, arguments) == 0
convolve()
"""
    assert call_from_c(run, layer, script) == ["288", "576"]


@pytest.mark.parametrize("device", ["cpu", "sim:gfx90a"])
@pytest.mark.parametrize("options", [("--devices", 2), ("--device-memory", "500K")])
def test_pieces_add_down_a_column_as_exactly_as_a_sum(on, device, options):
    program = """
        kernel columns(u: f32[N, M], inout r: f32[2, M], out rows: f32[N]) {
          forall y in 0..N, x in 1..M { r[1, x] += u[y, x]; }
          rows[y] = sum(x in 0..M: u[y, x]);
        }"""
    inputs = {"u": np.full((100_000, 4), 0.1, "f4"), "r": np.ones((2, 4), "f4")}
    results, _ = with_report(on(device), program, inputs, ["r"], options)
    assert_agree(results, {"r": [[1] * 4, [1] + [10_001] * 3]}, tolerance=1e-6)


@pytest.mark.parametrize("size", [1e-25, 1e20])
def test_a_norm_outlasts_its_squares(run, size):
    program = "kernel length(x: f32[N], out n: f32) { n = norm(x); }"
    run.expect(program, {"x": np.full(10_000, size, "f4")}, {"n": 100 * size}, tolerance=1e-6)


def test_printed_host_code_tells_the_codecs_apart(hpk_bin, tmp_path):
    program = """
        kernel k(inout a: f32[N, M], @compress(lossless) inout b: f32[N, M]) {
          repeat 3 {
            a[i, j] += b[i, j];
            b[i, j] += 1;
            assert max(i in 0..N, j in 0..M: a[i, j]) > 0;
          }
        }"""
    ones, run = np.ones((512, 256), "f4"), Printed(hpk_bin, tmp_path, "sim:gfx942")
    inputs = {"a": ones, "b": 10 * ones}
    results, report = with_report(run, program, inputs, inputs, ("--device-memory", "600K"))
    assert_agree(results, {"a": 34 * ones, "b": 13 * ones})
    assert report["codec_errors"] == {"b": 0}


@pytest.mark.parametrize("size", [1e20, 1e-25])
def test_factors_are_scaled_before_their_product_leaves_the_range(run, size):
    program = """
        kernel cosines(a: f32[N, N], m: f32, out y: f32[N, N]) {
          y[i, k] = sum(c in 0..N: (a[i, c] / m) * (a[k, c] / m));
        }"""
    inputs = {"a": np.full((32, 32), size, "f4"), "m": size}
    run.expect(program, inputs, {"y": np.full((32, 32), 32)}, tolerance=1e-6)


def test_a_scatter_is_not_checked_where_its_condition_fails(run):
    program = """
        kernel spread(x: f32[N, C], w: f32[3, K, C], g: f32[N], out y: f32[N, K], end: i64) {
          forall i in 0..N {
            let gain = g[i];
            forall r in 0..3, k in 0..K {
              let s = sum(c in 0..C: x[i, c] * w[r, k, c]);
              if i + r < end { y[i + r, k] += gain * s; }
            }
          }
        }"""
    inputs = {"x": np.ones((20, 32), "f4"), "w": np.ones((3, 16, 32), "f4"), "g": np.ones(20, "f4")}
    expected = np.outer([32, 64] + [96] * 18, np.ones(16))
    run.expect(program, inputs | {"end": 20}, {"y": expected})


def test_a_table_may_be_the_filter_of_a_guarded_product(run):
    program = """
        const W = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
        kernel taps(x: f32[20, 4], out y: f32[20, 2]) {
          @gemm
          y[i, k] = sum(r in 0..3: i + r < 20 ? x[i + r, 0] * W[r, k] : 0);
        }"""
    run.expect(program, {"x": np.ones((20, 4), "f4")}, {"y": [[9, 12]] * 18 + [[4, 6], [1, 2]]})


@pytest.mark.parametrize("value", ["A", "transpose(A)", "2 * A", "lower(A)", "A + A"])
def test_a_matrix_waits_for_the_check_of_its_variables_shape(on, tmp_path, value):
    program = f"""
        kernel store(A: csr f64[N, N], x: f64[M], out y: f64[M], n: i32) {{
          repeat n {{ var B: csr f64[M, M] = {value}; y += B * x; }}
        }}"""
    matrix = tmp_path / "A.mtx"
    matrix.write_text(
        "%%MatrixMarket matrix coordinate real general\n90000 90000 1\n90000 90000 2\n"
    )
    run, inputs = on("cpu library"), {"A": matrix, "x": np.ones(2)}
    with pytest.raises(RunError, match="`B` has 2 rows"):
        run(program, inputs | {"n": 2}, ["y"])
    run.expect(program, inputs | {"n": 0}, {"y": [0, 0]})


@pytest.mark.parametrize("size", [1e-170, 1e170])
def test_gmres_does_not_mind_the_scale_of_its_matrix(on, size):
    program = """
        import sparse;
        kernel solve(b: f64[N], m: f64, out x: f64[N], out steps: i32, out residual: f64) {
          gmres(m * identity(N), identity(N), identity(N), m * b, x, steps, residual);
        }"""
    b = np.arange(1.0, 9)
    on("cpu").expect(program, {"b": b, "m": size}, {"x": b}, tolerance=1e-12)


@pytest.mark.parametrize("way", ["cpu", "cpu library", "sim:gfx90a"])
def test_a_long_addition_is_exact_however_it_is_spelled(on, way):
    program = """
        kernel totals(x: f32[M, N], out y: f32[9, M], out e: f32[M], steps: i32) {
          forall i in 0..M, j in 0..N { y[0, i] += x[i, j]; y[1, i] += 2 * x[i, j]; }
          forall i in 0..M, j in 0..N { if x[i, j] > 0 { y[2, i] += x[i, j]; } }
          forall i in 0..M, j in 0..N { if i + 1 < M { y[3, i + 1] += x[i, j]; } }
          forall i in 0..M { let w = f32(i + 1); forall j in 0..N { y[4, i] += w * x[i, j]; } }
          forall j in 0..N, i in 0..M { y[5, i div 2] += x[i, j]; }
          forall i in 0..M, l in 0..i+1, j in 0..N { y[6 + i, l] += x[i, j]; }
          forall j in 0..N { y[8, 0] += x[0, j]; if j == 0 { y[8, 1] = 2e4; } }
          for t in 0..steps { forall j in 0..N { e[t] += x[0, j]; } }
        }"""
    y = 2e4 * np.array([[1, 1], [2, 2], [1, 1], [0, 1], [1, 2], [2, 0], [1, 0], [1, 1], [1, 1]])
    inputs = {"x": np.full((2, 200_000), 0.1, "f4"), "steps": 2}
    on(way).expect(program, inputs, {"y": y, "e": [2e4, 2e4]}, tolerance=1e-6)
    with pytest.raises(RunError, match=r"`e` is written (at index 2|1 cell past)"):
        on(way)(program, inputs | {"steps": 3}, ["e"])


def test_what_the_compiler_totals_is_as_exact_as_a_run(run):
    program = """
        const S = sum(k in 0..100000: f32(0.1));
        kernel totals(big: i64[N], out s: f32, out n: f32) { s = S; n = norm(big); }"""
    expected = {"s": 1e4, "n": 2.5e19}
    run.expect(program, {"big": np.full(25, 5 * 10**18)}, expected, tolerance=1e-6)


def test_what_is_never_reached_cannot_fail(run):
    program = """
        kernel idle(inout u: f32[N] boundary zero, none: f32[A, B, C], out also: f32[A, B, C],
                    steps: i32, n: i32) {
          repeat steps {
            var f: f32[n] boundary zero;
            f[i] = u[i+1] - u[i];
            u[i] += f[i] - f[i-1];
          }
          forall i in 0..C, j in 0..5 by C { u[j] += 1; }
          also = none + none;
        }"""
    u = np.ones(2_000_000, "f4")
    inputs = {"u": u, "none": np.ones((10**6, 10**6, 0), "f4"), "steps": 0, "n": -1}
    run.expect(program, inputs, {"u": u})


def test_ranges_and_scales_that_no_point_reaches_cost_nothing(run):
    program = """
        kernel idle(a: f32[N, N], s: f32[1], far: i64[1], out y: f32[N], out z: f32[N, N]) {
          let n = far[0];
          forall j in 0..300 { if n <= N { forall i in 0..n { y[i] += a[0, i]; } } }
          y[i] += a[i, 0] > 5 ? sum(k in 0..n: 1 / (k + 1)) : 1;
          for t in 0..2 {
            forall i in 0..N * t, j in 0..N {
              z[i, j] += sum(k in 0..N: s[t - 1] * a[i, k] * a[k, j]);
            }
          }
        }"""
    inputs = {"a": np.ones((32, 32), "f4"), "s": np.float32([2]), "far": np.array([10**13])}
    run.expect(program, inputs, {"y": [1] * 32, "z": np.full((32, 32), 64)})


def test_adding_nothing_outside_an_array_is_an_error(run):
    program = """
        kernel stray(a: f32[M, N], at: i64[1], out y: f32[M]) {
          let shift = at[0];
          forall i in 0..M, j in 0..N { if j > 0 { y[i + shift] += a[i, j]; } }
        }"""
    with pytest.raises(RunError, match="`y` is written at index 50"):
        run(program, {"a": np.zeros((3, 400), "f4"), "at": np.array([500])}, ["y"])


def test_a_callees_type_is_not_the_callers(run):
    program = """
        kernel count(out r: f32) { var t: T[1]; repeat 3000 { t[0] += 1; } r = f32(t[0]); }
        kernel outer(x: T[N], out r: f32) { count(r); }"""
    run.expect(program, {"x": np.ones(2, "f2")}, {"r": 3000}, options=["-DT=f16"])


def test_a_diagonal_of_integers_does_not_wrap(run):
    program = "kernel square(v: i32[N], out y: f64[N]) { y = diagonal(v) * v; }"
    run.expect(program, {"v": np.full(2, 100_000, "i4")}, {"y": [1e10] * 2})


def test_all_agree_on_an_extent_that_a_float_gives(run):
    program = """
        kernel split(x: f32[N], r: f32 = 0.7, out y: f32[N - i64(N * r), 100000]) {
          y[i, j] = x[i];
        }"""
    run.expect(program, {"x": np.ones(10, "f4")}, {"y": np.ones((3, 100_000))})


def test_a_default_has_the_zero_that_the_body_would(run):
    program = """
        kernel signs(a: f64, p: f64 = 1 / abs(a), q: f64 = 1 / ((a - 4) % 2), out y: f64[2]) {
          y[0] = p;
          y[1] = q;
        }"""
    run.expect(program, {"a": -0.0}, {"y": [np.inf] * 2})


def test_a_reduction_that_no_point_needs_does_not_run(run):
    program = """
        kernel lazy(x: f32[N] boundary zero, exact: bool, n: i64, out y: f32[N], out z: f32[N]) {
          y[i] = exact ? sum(a in 0..N, b in 0..N: abs(x[a] - x[b])) : x[i];
          z[i] = x[i] > 5 ? sum(a in 0..N, b in 0..N: abs(x[a] - x[b])) : 2;
          z[i] += x[i] > 5 ? sum(k in 0..N: x[k] * sum(j in 0..n: x[j])) : 1;
        }"""
    x = np.ones(1_000_000, "f4")
    run.expect(program, {"x": x, "exact": False, "n": 10**12}, {"y": x, "z": 3 * x})


def test_long_additions_to_a_moving_window(run):
    program = """
        kernel overlap(x: f32[C], frames: i32, inout y: f32[N]) {
          for f in 0..frames {
            forall k in 0..8, c in 0..C { if f * 4 + k < N { y[f * 4 + k] += x[c]; } }
            forall k in 0..2, c in 0..C { if f > k { y[f - k - 1] += x[c]; y[k] += x[c]; } }
          }
        }"""
    y = np.arange(22, dtype="f4")
    expected = y.copy()
    for f in range(7):
        expected[4 * f : 4 * f + 8] += 300
        for k in range(min(f, 2)):
            np.add.at(expected, [f - k - 1, k], 300)
    run.expect(program, {"x": np.ones(300, "f4"), "frames": 7, "y": y}, {"y": expected})


def test_a_range_across_2_to_the_56th_keeps_its_trips(run):
    program = f"kernel far(out c: i64) {{ for k in {2**56 - 1}..{2**56 + 4} {{ c += 1; }} }}"
    run.expect(program, {}, {"c": 5})


def test_a_printed_kernel_may_add_to_its_lds(hpk_bin, tmp_path):
    program = """
        kernel drip(inout u: f32[N] boundary zero, at: i32[P]) {
          @time_tile(2)
          repeat 4 {
            u[i] = u[i - 1];
            forall p in 0..P { u[at[p]] += 1; }
          }
        }"""
    inputs = {"u": np.zeros(8, "f4"), "at": np.int32([2, 2])}
    Printed(hpk_bin, tmp_path, "sim:gfx90a").expect(
        program, inputs, {"u": [0, 0, 2, 2, 2, 2, 0, 0]}
    )
    assert "_tile[" in (tmp_path / "hpk_library.hip").read_text()
