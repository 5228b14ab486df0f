"""The factorizations and solvers of `import sparse;`, on known answers and on faults that other
libraries have shipped."""

import csv

import numpy as np
import pytest
from matrices import DATA, Sparse, runner_for, stored_matrix
from numpy.testing import assert_allclose
from runner import EXAMPLES, RunError, Runner

# A `fill` of 0 keeps the pattern of A, and a `limit` of 0 leaves out the solver.
LU = """
import sparse;
kernel lu(A: csr f64[M, N], out L: csr f64[N, N], out U: csr f64[N, N], out x: f64[N],
          out iterations: i32, out residual: f64, fill: f64 = 0, steps: i32 = 5, pivot: f64 = 0,
          limit: i32 = 0) {
  if fill == 0 {
    parilu(A, L, U, steps, pivot = pivot);
  } else {
    parilut(A, L, U, fill, steps, pivot = pivot);
  }
  if limit > 0 {
    var b: f64[N] = 1;
    gmres(A, L, U, b, x, iterations, residual, limit = limit);
  }
}
"""
CHOLESKY = """
import sparse;
kernel cholesky(A: csr f64[N, N], b: f64[N], out L: csr f64[N, N], out x: f64[N], fill: f64 = 0,
                steps: i32 = 5, shift: f64 = 0) {
  if fill == 0 {
    paric(A, L, steps, shift);
  } else {
    parict(A, L, fill, steps);
  }
  var iterations: i32;
  var residual: f64;
  cg(A, L, b, x, iterations, residual, 1e-13);
}
"""
THIN = """
kernel thin(inout L: csr f64[N, N], inout U: csr f64[N, N], A: csr f64[N, N], pivot: f64) {
  L, U = sweep(largest(L, 8), largest(U, 9), A, pivot);
}
"""
DEVICES = ["reference", "cpu", "sim:gfx90a", "sim:gfx1100"]


@pytest.fixture(scope="module")
def on(hpk_bin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sparse")
    return lambda device: runner_for(device, hpk_bin, folder)


@pytest.fixture(params=DEVICES)
def run(request, on):
    return on(request.param)


def factor(run, a, **options):
    a = Sparse.of(a) if isinstance(a, list | np.ndarray) else a
    found = run(LU, {"A": a} | options, "LU")
    return found["L"].values, found["U"].values


def grid(side, drift=0.0):
    """The five-point Laplacian, which `drift` makes unsymmetric."""
    line = 2 * np.eye(side) - (1 + drift) * np.eye(side, k=-1) - (1 - drift) * np.eye(side, k=1)
    return np.kron(line, np.eye(side)) + np.kron(np.eye(side), line)


# Known answers

KNOWN = [[1, 6, 4, 7], [2, -5, 0, 8], [0.5, -3, 6, 0], [0.2, -0.5, -9, 0]]
KNOWN_L = [[1, 0, 0, 0], [2, 1, 0, 0], [1 / 2, 6 / 17, 1, 0], [1 / 5, 1 / 10, -153 / 116, 1]]
KNOWN_U = [[1, 6, 4, 7], [0, -17, -8, -6], [0, 0, 116 / 17, -47 / 34], [0, 0, 0, -3043 / 1160]]


def test_enough_fill_gives_the_full_factors(run):
    lower, upper = factor(run, KNOWN, fill=1.25)
    assert_allclose(lower, KNOWN_L, rtol=1e-13)
    assert_allclose(upper, KNOWN_U, rtol=1e-13)


def test_dropping_can_destroy_a_pivot(run):
    inputs = {"A": Sparse.of(KNOWN), "L": Sparse.of(KNOWN_L), "U": Sparse.of(KNOWN_U)}
    with pytest.raises(RunError, match="row 4 "):
        run(THIN, inputs | {"pivot": 0}, "LU")
    found = run(THIN, inputs | {"pivot": 1e-9}, "LU")
    lower, upper = np.array(KNOWN_L), np.array(KNOWN_U)
    lower[3, :2], upper[2:, 3] = 0, (0, 1e-9)
    assert_allclose(found["L"].values, lower, rtol=1e-13)
    assert_allclose(found["U"].values, upper, rtol=1e-13)


@pytest.mark.parametrize("name", ["ani1", "ani1_nonsymm"])
def test_unlimited_fill_gives_the_complete_lu(run, name):
    lower, upper = factor(run, stored_matrix(name), fill=1e9, steps=8)
    complete = Sparse.load(stored_matrix(f"complete-factors/{name}_lu")).values
    assert_allclose(np.tril(lower, -1) + upper, complete, rtol=1e-11, atol=1e-12)


def test_unlimited_fill_gives_the_complete_cholesky(run):
    complete = Sparse.load(stored_matrix("complete-factors/ani1_chol")).values
    inputs = {"A": stored_matrix("ani1"), "b": np.zeros(len(complete)), "fill": 1e9, "steps": 8}
    assert_allclose(run(CHOLESKY, inputs, "L")["L"].values, complete, rtol=1e-11, atol=1e-12)


def test_the_budget_is_a_hard_bound_among_equal_values(run):
    a = grid(6)
    for each in run(LU, {"A": Sparse.of(a), "fill": 1, "steps": 2}, "LU").values():
        assert each.stored.sum() == np.count_nonzero(np.tril(a))


# Faults that others have shipped. Those of file formats are with the command line's tests.


def test_an_unscaled_matrix_does_not_diverge(run):
    lower, upper = factor(run, [[200, -100, 0], [-100, 200, -100], [0, -100, 200]])
    assert_allclose(np.diag(lower, -1), [-1 / 2, -2 / 3])
    assert_allclose(np.diag(upper), [200, 150, 400 / 3])


SELECTION = """
kernel selection(A: csr f32[M, N], count: i64, out kept: csr f32[M, N]) {
  kept = largest(A, count);
}
"""


@pytest.mark.parametrize("device", DEVICES[1:])
@pytest.mark.parametrize("are_equal", [False, True])
def test_selection_among_a_million_values(on, rng, device, are_equal):
    count, sizes = 345_678, rng.permutation(1_000_000) + 1
    values = np.full(sizes.size, 0.25) if are_equal else sizes * rng.choice([-1, 1], sizes.size)
    stays = np.arange(sizes.size) < count if are_equal else sizes > sizes.size - count

    def beside_the_diagonal(cells):
        return np.hstack([np.zeros((250, 250)), cells.reshape(250, -1)]).astype(np.float32)

    inputs = {"A": beside_the_diagonal(values), "count": count}
    kept = on(device)(SELECTION, inputs, ["kept"])["kept"]
    assert (kept == beside_the_diagonal(values * stays)).all()


def test_a_symmetric_file_does_not_double_the_diagonal(run, tmp_path):
    path = tmp_path / "a.mtx"
    path.write_text("%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n")
    lower, upper = factor(run, path)
    assert (lower.tolist(), upper.tolist()) == ([[1, 0], [0.25, 1]], [[4, 1], [0, 2.75]])


def test_unsorted_rows_are_put_right(run, tmp_path):
    path = tmp_path / "a.mtx"
    entries = "1 2 1\n1 1 4\n2 3 1\n2 1 2\n2 2 5\n3 3 6\n3 2 3\n"
    path.write_text("%%MatrixMarket matrix coordinate real general\n3 3 7\n" + entries)
    lower, upper = factor(run, path)
    assert_allclose(np.diag(lower, -1), [1 / 2, 2 / 3])
    assert_allclose(np.diag(upper), [4, 9 / 2, 16 / 3])


@pytest.mark.parametrize("fill", [0, 2])
def test_a_zero_pivot_in_the_last_row_is_named(run, fill):
    with pytest.raises(RunError, match=r"row 2 .*shift"):
        factor(run, [[1, 1], [1, 1]], fill=fill)


def test_a_raised_pivot_keeps_its_sign(run):
    assert factor(run, [[2, 2], [2, 1.999999]], pivot=1e-4)[1][1, 1] == -1e-4


def test_an_invertible_matrix_that_needs_pivoting_is_an_error(run):
    with pytest.raises(RunError, match=r"row 1 .*shift"):
        factor(run, [[0, 1], [1, 0]], fill=2, limit=9)


@pytest.mark.parametrize("name", ["west0479", "hangGlider_2"])
def test_missing_diagonals_never_give_nan(on, name):
    with pytest.raises(RunError, match=r"row \d+ "):
        on("cpu")(LU, {"A": stored_matrix(name), "fill": 2, "limit": 99}, ["x"])


def test_a_missing_diagonal_that_fill_mends_is_harmless(run):
    inputs = {"A": stored_matrix("Trefethen_zerodiag"), "fill": 2, "limit": 99}
    assert run(LU, inputs, ["residual"])["residual"] <= 1e-8


def test_kershaws_matrix_needs_a_shift_or_fill(run):
    a = Sparse.of([[3, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])
    inputs = {"A": a, "b": np.array([3.0, -1, -1, 3])}
    for shift in (0, 0.15):
        with pytest.raises(RunError, match=r"row 4 .*shift"):
            run(CHOLESKY, inputs | {"shift": shift}, ["x"])
    assert_allclose(run(CHOLESKY, inputs | {"shift": 0.16}, ["x"])["x"], 1)
    assert_allclose(run(CHOLESKY, inputs | {"fill": 2}, "L")["L"].values[3, 3] ** 2, 1 / 3)


def test_a_full_first_row_and_column_finish(run):
    size = 1000 if run.device == "cpu" else 70
    a = 1000 * np.eye(size)
    a[0, 1:] = a[1:, 0] = 1
    found = run(LU, {"A": Sparse.of(a), "fill": 2, "steps": 2, "limit": 20}, ["x"])
    assert_allclose(a @ found["x"], 1, rtol=1e-6)


def test_candidates_that_cannot_fit_are_an_error(on, tmp_path):
    size, path = 100_000, tmp_path / "arrow.mtx"
    entries = "".join(f"{i} {i} {size}\n{i} 1 1\n" for i in range(2, size + 1))
    header = f"%%MatrixMarket matrix coordinate real symmetric\n{size} {size} {2 * size - 1}\n"
    path.write_text(f"{header}1 1 {size}\n{entries}")
    with pytest.raises(RunError, match=r"\d+ (bytes|[MG]iB)"):
        on("cpu")(LU, {"A": path, "fill": 2}, [])


def test_bad_input_is_an_error(run):
    for a, options, message in [
        ([[1, 2, 3], [4, 5, 6]], {}, "2 rows|3 columns"),
        ([[1, 0], [np.inf, 1]], {}, "finite.*row 2 |row 2 .*finite"),
        ([[1]], {"fill": -1}, "`fill` must be above 0"),
        ([[1]], {"fill": "nan"}, "`fill` must be above 0"),
        ([[1]], {"pivot": -1}, "`pivot`"),
    ]:
        with pytest.raises(RunError, match=message):
            factor(run, a, **options)


def test_an_empty_matrix_is_solved(run):
    inputs = {"A": Sparse.of(np.zeros((0, 0))), "fill": 2, "limit": 9}
    assert run(LU, inputs, ["iterations", "residual"]) == {"iterations": 0, "residual": 0}


# Options

OPTIONS = """
import sparse;
kernel options(A: csr f64[N, N], out L: csr f64[N, N], out U: csr f64[N, N], out C: csr f64[N, N]) {
  parilut(A, L, U, 9, shift = 0.5, scaled = true);
  parict(A, C, 9, shift = 0.5, scaled = true);
}
"""


@pytest.mark.parametrize("device", DEVICES[:2])
def test_scaled_factors_are_those_of_the_shifted_matrix(on, device):
    scale = np.logspace(-4, 4, 9)
    a = grid(3) * np.outer(scale, scale)
    lower, upper, root = (
        m.values for m in on(device)(OPTIONS, {"A": Sparse.of(a)}, "LUC").values()
    )
    assert (np.diag(lower) == 1).all()
    for product in (lower @ upper, root @ root.T):
        assert_allclose(product / np.outer(scale, scale), grid(3) + 2 * np.eye(9), atol=1e-12)
    with pytest.raises(RunError, match="row 2 "):
        on(device)(OPTIONS, {"A": Sparse.of([[2, 3], [3, 2]])}, "L")


def test_scaled_factors_of_a_saddle_point_do_not_depend_on_units(on, rng):
    constraints = np.eye(3, 9) - np.eye(3, 9, 4)
    a = np.block(
        [[grid(3) + np.diag(rng.random(9)), constraints.T], [constraints, np.zeros((3, 3))]]
    )
    program = """
    import sparse;
    kernel saddle(A: csr f64[N, N], out L: csr f64[N, N], out U: csr f64[N, N]) {
      parilut(A, L, U, 1.3, scaled = true);
    }
    """
    small, large = (on("reference")(program, {"A": Sparse.of(a * 4.0**n)}, "U") for n in (-15, 15))
    assert_allclose(small["U"].values * 4.0**30, large["U"].values)


# Solvers, with the identity for a preconditioner

SOLVERS = """
import sparse;
kernel solvers(A: csr T[N, N], b: T[N], inout x: T[N], out iterations: i32, out residual: f64,
               method: i32, tol: f64 = 1e-10, limit: i32 = 200, restart: i32 = 7) {
  var I: csr T[N, N] = identity(N);
  if method == 0 {
    cg(A, I, b, x, iterations, residual, tol, limit);
  } else if method == 1 {
    bicgstab(A, I, I, b, x, iterations, residual, tol, limit);
  } else {
    gmres(A, I, I, b, x, iterations, residual, tol, limit, restart);
  }
}
"""
METHODS = ["cg", "bicgstab", "gmres"]


def solve(run, method, a, b, start=None, element="f64", **options):
    dtype = {"f32": np.float32, "f64": np.float64}[element]
    start = np.zeros(len(b)) if start is None else start
    inputs = {"A": Sparse.of(a), "b": np.array(b, dtype), "x": np.array(start, dtype)}
    inputs |= options | {"method": METHODS.index(method)}
    return run(SOLVERS, inputs, ["x", "iterations", "residual"], ["-D", f"T={element}"]).values()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("device", DEVICES[:3])
class TestSolvers:
    def test_report_the_true_residual(self, on, rng, device, method):
        a, b = grid(5, drift=0 if method == "cg" else 0.4), rng.normal(size=25)
        for limit in (3, 200):
            x, iterations, residual = solve(on(device), method, a, b, limit=limit)
            assert_allclose(residual, np.linalg.norm(b - a @ x) / np.linalg.norm(b), atol=1e-15)
            assert (iterations == limit) == (residual > 1e-10) == (limit == 3)

    def test_do_nothing_if_the_start_is_good(self, on, device, method):
        for x in (np.zeros(4), np.arange(4.0)):
            found, *rest = solve(on(device), method, grid(2), grid(2) @ x, x)
            assert (found.tolist(), rest) == (x.tolist(), [0, 0])

    def test_measure_absolutely_if_b_is_zero(self, on, device, method):
        x, _, residual = solve(on(device), method, grid(2), np.zeros(4), np.arange(4.0))
        assert max(residual, np.linalg.norm(grid(2) @ x)) <= 1e-10

    def test_take_any_size_of_b(self, on, device, method):
        for size in (1e-170, 1e170):
            x, *_ = solve(on(device), method, grid(2), size * (grid(2) @ [1, 2, 3, 4]))
            assert_allclose(x / size, [1, 2, 3, 4])

    def test_survive_an_exact_answer(self, on, device, method):
        x, *rest = solve(on(device), method, 2 * np.eye(3), [4, 0, 0], tol=0)
        assert (x.tolist(), rest) == ([2, 0, 0], [1, 0])

    def test_fail_with_a_message(self, on, device, method):
        for a, b, options, message in [
            ([[1, 0], [0, 0]], [0, 1], {}, f"{method} broke down"),
            ([[1, 0], [0, np.nan]], [1, 1], {}, "not finite"),
            (np.eye(2), [1, np.inf], {}, "`b` is not finite"),
            (np.eye(2), [1, 1], {"tol": -1}, "`tol`"),
        ]:
            with pytest.raises(RunError, match=message):
                solve(on(device), method, a, b, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1, 1e-25])
def test_f32_reaches_its_limit_without_harm(on, rng, method, scale):
    b = scale * rng.normal(size=25)
    _, iterations, residual = solve(on("cpu"), method, grid(5), b, element="f32", tol=0)
    assert iterations == 200
    assert residual < 1e-6


# Quality

SMALL = {"cpu": 100_000, "sim:gfx90a": 5000, "sim:gfx1100": 5000}
LARGEST_SIMULATED = 25_000


def ginkgo_rows():
    if not (path := DATA / "ginkgo-parilut.csv").exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{path} is absent"))]
    rows = csv.DictReader(path.read_text().splitlines())
    kept = [row for row in rows if row["fill"] == "2" and row["gmres50_iters"]]
    return [pytest.param(row, id=row["matrix"]) for row in kept]


@pytest.mark.parametrize("device", SMALL)
@pytest.mark.parametrize("row", ginkgo_rows())
def test_needs_about_as_many_iterations_as_ginkgo(on, request, monkeypatch, row, device):
    entries = int(row["nnz_a"])
    if entries > SMALL[device] and not request.config.getoption("--all-matrices"):
        pytest.skip("needs --all-matrices")
    if entries > LARGEST_SIMULATED and device != "cpu":
        pytest.skip("too large to simulate")
    limit = int((1.25 if device == "cpu" else 2) * int(row["gmres50_iters"])) + 2
    inputs = {"A": stored_matrix(row["matrix"]), "fill": 2, "limit": limit}
    for order in range(1 if device == "cpu" else 2):
        monkeypatch.setenv("HPK_SIM_SEED", str(order))
        found = on(device)(LU, inputs, ["iterations", "residual"])
        print(f"{found['iterations']} iterations, and Ginkgo has {row['gmres50_iters']}")
        assert found["residual"] <= 1e-8


# Examples


@pytest.mark.parametrize("device", DEVICES[:2])
class TestExamples:
    def test_solve(self, on, device):
        found = on(device)(EXAMPLES / "solve.hpk", {"A": Sparse.of(grid(7, drift=0.3))}, ["x"])
        assert_allclose(found["x"], 1, rtol=1e-6)

    def test_implicit_heat(self, on, rng, device):
        k, u = grid(7), rng.normal(size=49)
        inputs = {"K": Sparse.of(k), "u": u, "dt": 0.5, "steps": 3}
        expected = np.linalg.matrix_power(np.linalg.inv(np.eye(49) + k / 2), 3) @ u
        found = on(device)(EXAMPLES / "implicit_heat.hpk", inputs, ["u"])
        assert_allclose(found["u"], expected, atol=1e-9)

    def test_adaptive_ilu(self, on, device):
        a = grid(7, drift=0.3)
        outputs = ["L", "U", "steps", "error"]
        found = on(device)(EXAMPLES / "adaptive_ilu.hpk", {"A": Sparse.of(a)}, outputs)
        error = np.linalg.norm(a - found["L"].values @ found["U"].values) / np.linalg.norm(a)
        assert_allclose(found["error"], error, rtol=1e-3)
        assert error <= 1e-2
        assert 0 < found["steps"] < 10


@pytest.mark.parametrize("part", ["fusion", "teams", "ties"])
def test_the_factors_are_exact_without_a_part_of_the_method(hpk_bin, tmp_path, monkeypatch, part):
    monkeypatch.setenv("HPK_SPARSE_WITHOUT", part)
    program = """
        import sparse;
        kernel lu(A: csr f64[N, N], out L: csr f64[N, N], out U: csr f64[N, N]) {
          parilut(A, L, U, 1, 12);
        }"""
    entries = [f"{i} {j} {4 if i == j else -1}" for i in range(1, 9) for j in (i - 1, i, i + 1)]
    matrix = tmp_path / "chain.mtx"
    header = "%%MatrixMarket matrix coordinate real general\n8 8 22\n"
    matrix.write_text(header + "\n".join(entries[1:-1]))
    device = "sim:gfx90a" if part == "teams" else "cpu"
    factors = Runner(hpk_bin, tmp_path, device)(program, {"A": matrix}, ["L", "U"])
    chain = 4 * np.eye(8) - np.eye(8, k=1) - np.eye(8, k=-1)
    assert_allclose(factors["L"] @ factors["U"], chain, atol=1e-12)
