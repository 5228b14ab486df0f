"""`hpkc check` makes up inputs that suit a program, and tells when the two sides differ."""

import re

import numpy as np
import pytest

PROGRAMS = {
    "computed extents": """kernel k(x: f32[N], w: f32[K], out y: f32[N - K + 1]) {
        y[i] = sum(j in 0..K: x[i + j] * w[j]); }""",
    "indices with neighbours": """kernel k(x: f32[M, N], at: i32[S, 2], out y: f32[S]) {
        y[s] = x[at[s, 0] + 1, at[s, 1] - 1]; }""",
    "a permutation": """kernel k(x: f32[N], to: i64[N], out y: f32[N]) {
        forall i in 0..N { y[to[i]] = x[i]; } }""",
    "a short table": """const T = [1, 2, 4];
        kernel k(kind: u8[N], out y: i32[N]) { y[i] = T[kind[i]]; }""",
    "even square": """kernel k(x: f16[M, N], out y: f16[N, M]) {
        assert M == N && N % 2 == 0; y[i, j] = x[j, i]; }""",
    "a time step": """kernel k(inout u: f32[N] boundary clamp, dt: f32, h: f32, steps: i32,
                               out last: f32[steps]) {
        for t in 0..steps {
          repeat 20 { u[i] += dt / (h * h) * (u[i - 1] - 2 * u[i] + u[i + 1]); }
          last[t] = u[0];
        } }""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_made_up_inputs_suit_the_program(sh, name):
    sh.program(PROGRAMS[name])
    done = sh("hpkc check k.hpk --device cpu")
    assert done.stdout.startswith("made up: ")
    assert done.stdout.endswith("`cpu` agrees with the reference evaluator\n")
    assert "not finite" not in done.stderr


def test_made_up_sizes_are_odd_and_distinct(sh):
    sh.program("kernel k(x: f32[A, B, C], out y: f32[D]) { y = x[0, 0, 0]; }")
    printed = sh("hpkc check k.hpk --device sim:gfx1100").stdout
    sizes = {int(size) for size in re.findall(r"[A-D]=(\d+)", printed)}
    assert len(sizes) == 4
    assert all(size % 2 for size in sizes)


def test_given_inputs_are_kept_and_settle_the_rest(sh):
    sh.program("kernel k(x: T[N - 1], w: T[N], out y: T[N - 1]) { y = x; }", x=[1.0, 2.0])
    assert "made up: N=3, w[3]" in sh("hpkc check k.hpk x=x.npy --out y=y.npy").stdout
    assert np.load("y.npy").tolist() == [1, 2]


def test_the_seed_decides_the_inputs(sh):
    sh.program("kernel k(x: f64[3], out y: f64[3]) { y = x; }")
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        sh(f"hpkc check k.hpk --seed {seed} --out y={name}.npy")
    assert np.load("a.npy").tolist() == np.load("b.npy").tolist() != np.load("c.npy").tolist()


def test_a_mismatch_shows_the_worst_cell(sh):
    # Chaos grows the difference between f32 and f64 arithmetic until nothing agrees.
    sh.program("kernel k(inout u: f32[N]) { repeat 200 { u[i] = 3.9 * u[i] * (1 - u[i]); } }")
    done = sh("hpkc check k.hpk --device cpu", status=1)
    assert re.search(r"u: MISMATCH.*u\[\d+\] is 0\.\d+, expected 0\.\d+", done.stdout)
    assert "`u` differs from the reference evaluator" in done.stderr


def test_a_program_that_no_input_suits_fails(sh):
    sh.program('kernel k(x: f32[N], out s: f32) { assert x[0] != x[0], "never"; }')
    sh.fails("hpkc check k.hpk", "k.hpk:1:", "never")


def test_outputs_that_are_never_finite_draw_a_note(sh):
    sh.program("kernel k(x: f32[N], out y: f32[N]) { y[i] = sqrt(-x[i]); }")
    assert "not finite" in sh("hpkc check k.hpk").stderr
