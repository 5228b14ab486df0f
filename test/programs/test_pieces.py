"""Programs that are hard to cut give the reference evaluator's results in slabs and on devices."""

import re
from pathlib import Path

import numpy as np
import pytest
from pieces import under_limit, with_report
from runner import RunError, assert_agree

SOURCE = Path(__file__).with_name("pieces.hpk").read_text()
KERNELS = {match[1]: match[0] for match in re.finditer(r"kernel (\w+)\(.*?\n}\n", SOURCE, re.S)}


@pytest.fixture
def grid(rng):
    return rng.integers(0, 60, (203, 24)).astype("f4")


@pytest.mark.parametrize("name", KERNELS)
def test_agrees_with_the_reference(on, grid, name):
    program, inputs = KERNELS[name], {"u": grid, "steps": 7}
    outputs = re.findall(r"out (\w+):", program)
    expected = on("reference")(program, inputs, outputs)
    on_sim = list(KERNELS).index(name) % 2
    streamer, spreader = (on("sim:gfx90a"), on("cpu")) if on_sim else (on("cpu"), on("cpu library"))

    streamed, report = under_limit(streamer, program, inputs, outputs, grid.nbytes * 3 // 4)
    assert_agree(streamed, expected)
    assert report["slabs"] > 1
    inputs["u"] = np.ascontiguousarray(grid[:24])
    spread, _ = with_report(spreader, program, inputs, outputs, ("--devices", 4))
    assert_agree(spread, on("reference")(program, inputs, outputs))


@pytest.mark.parametrize("options", [("--device-memory", "12K"), ("--devices", 3)])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "u[i, j] = u[i + i64(u[i, j] == 77), j];",
            "`u` is read at index 203 of axis 0, which has 203",
        ),
        (
            "forall s in 0..2 { u[s * N * i64(u[0, 0] >= 0), 0] += 1; }",
            "`u` is written at index 203 of axis 0",
        ),
        ("u[i, j] = f32(1 div i64(u[i, j] - 77));", "division by zero"),
    ],
)
def test_a_fault_is_told_in_the_whole_arrays_terms(on, grid, options, line, message):
    grid[-1, 5] = 77
    program = f"kernel k(inout u: f32[N, M]) {{\n  {line}\n}}"
    with pytest.raises(RunError, match=f"program.hpk:2:.*{message}"):
        with_report(on("cpu"), program, {"u": grid}, ["u"], options)


@pytest.mark.parametrize("options", [("--device-memory", "4K"), ("--devices", 2)])
@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("for i in 1..N { u[i] += u[i - 1]; }", "runs through `u` in order"),
        ("for i in 0..N { s += u[i]; u[i] = s; }", "runs through `u` in order"),
        ("u[i] = u[i64(u[i])];", "far from them"),
        ("u[i] = u[N - 1 - i];", "far from them"),
        ("var h: u8[4]; for i in 0..N { h[i % 4] += i32(u[i]); } u[i] += h[0];", "`h` several"),
    ],
)
def test_what_cannot_be_cut_is_refused_by_its_statement(on, grid, options, line, why):
    program = f"kernel k(inout u: f32[N]) {{\n  var s: f32;\n  {line}\n}}"
    with pytest.raises(RunError, match=f"program.hpk:3:.*{why}"):
        with_report(on("cpu"), program, {"u": grid.ravel()}, ["u"], options)


def test_reductions_over_a_tiny_grid(on, grid):
    program = """
        kernel k(u: f32[N, M], out all: f32, out odd: f32) {
          all = sum(i in 0..N, j in 0..M: u[i, j]);
          odd = sum(i in 0..N, j in i % 2..M by 2: u[i, j]);
        }"""
    u = np.ascontiguousarray(grid[:13, :12])
    spread, _ = with_report(on("cpu"), program, {"u": u}, ["all", "odd"], ("--devices", 3))
    assert_agree(spread, {"all": u.sum(), "odd": u[::2, ::2].sum() + u[1::2, 1::2].sum()})


def test_ranks_do_not_add_up_what_each_has_set(on):
    program = """
        kernel mix(u: f32[N], out s: f32[2]) {
          forall i in 0..N { if u[i] > 0.5 { s[0] = 1; } s[1] += u[i]; }
        }"""
    with pytest.raises(RunError, match="both sets and adds to cells of `s`"):
        with_report(on("cpu"), program, {"u": np.ones(600, "f4")}, ["s"], ("--devices", 3))


@pytest.mark.parametrize("options", [("--devices", 2), ("--device-memory", "3K")])
def test_a_shape_may_come_from_data_in_each_step(on, options):
    program = """
        kernel grow(inout u: f32[N], w: f32[M]) {
          for t in 0..6 {
            var n = 0;
            for j in 0..M { if w[j] > t { n += 1; } }
            var d: f32[n - 1];
            d[j] = w[j + 1] - w[j];
            u[i] += d[0];
          }
        }"""
    inputs = {"u": np.zeros(2000, "f4"), "w": np.arange(20, dtype="f4")}
    results, _ = with_report(on("cpu"), program, inputs, ["u"], options)
    assert_agree(results, {"u": [6] * 2000})


def test_a_rank_without_cells_learns_the_records(on):
    program = """
        kernel keep(inout u: f32[N, N] boundary zero, out steps: f32[2]) {
          for t in 0..2 { u[y, x] = u[y-1, x] + u[y, x+1]; steps[t] = t + 1; }
          assert steps[1] > 0;
        }"""
    inputs = {"u": np.ones((3, 3), "f4")}
    results, _ = with_report(on("cpu"), program, inputs, ["steps"], ("--devices", 5))
    assert_agree(results, {"steps": [1, 2]})


def test_a_short_grid_may_be_sorted_into_bins(on):
    program = "kernel bins(u: f32[N], out r: f32[2]) { forall i in 0..N { r[i % 2] += u[i]; } }"
    results, _ = with_report(on("cpu"), program, {"u": np.ones(60, "f4")}, ["r"], ("--devices", 2))
    assert_agree(results, {"r": [30, 30]})


def test_a_constant_filter_may_be_cut(on):
    program = """
        kernel up(image: f32[NY, NX, 17], @constant w: f32[3, 17, 3, 8],
                  out result: f32[2 * NY + 1, 2 * NX + 1, 8]) {
          forall y in 0..NY, x in 0..NX, k in 0..8, r in 0..3, s in 0..3, c in 0..17 {
            result[2 * y + r, 2 * x + s, k] += image[y, x, c] * w[r, c, s, k];
          }
        }"""
    inputs = {"image": np.ones((5, 129, 17), "f4"), "w": np.ones((3, 17, 3, 8), "f4")}
    rows, columns = (np.convolve([1, 0] * n, [1, 1, 1])[:-1] for n in (5, 129))
    results, _ = with_report(on("cpu"), program, inputs, ["result"], ("--devices", 2))
    assert_agree(results, {"result": 17 * np.outer(rows, columns)[..., None] * np.ones(8)})


def test_a_far_read_of_a_statement_without_points(on):
    program = """
        kernel none(inout u: f64[NZ, NY, NX] boundary periodic) {
          forall z in 1..NZ - 1, y in 0..NY, x in reverse 0..NX by 3 {
            u[NZ - 1 - z, y div 2, x] -= u[z, 2, 2 * x - 1];
          }
          u[z, y, x] += 1;
        }"""
    results, _ = with_report(
        on("cpu"), program, {"u": np.ones((1, 2, 70))}, ["u"], ("--devices", 2)
    )
    assert_agree(results, {"u": np.full((1, 2, 70), 2)})
