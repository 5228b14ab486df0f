"""Time loops and chains whose blocks are easy to get wrong, on grids tall enough to have many."""

from dataclasses import replace

import numpy as np
import pytest

SMOOTH = "u[y, x] = (u[y-1, x] + u[y+1, x] + u[y, x-1] + u[y, x+1]) / 4;"
STEPS = {
    "a range that begins below 0": f"""{SMOOTH}
        forall y in -40..N-40, x in 0..M {{ v[y+40, x] += u[y+40, x]; }}""",
    "a record kept by a source that moves": f"""{SMOOTH}
        forall x in 0..M {{ u[N - 1 - 40 * t, x] += 1; v[0, x] = t; }}""",
    "a receiver on a staggered temporary": """var g: f32[N+1, M+1] boundary clamp;
        g[y, x] = u[y, x] - u[y-1, x-1];
        u[y, x] += g[y+1, x+1] / 8;
        forall r in 0..3 { v[t, r] = g[i64(u0[r, 0] * 150), r]; }""",
}


@pytest.mark.parametrize("step", STEPS)
def test_a_step_gives_the_plain_answer(on, rng, step):
    program = f"""
        kernel steps(inout u: f32[N, M] boundary clamp, u0: f32[3, 1], out v: f32[N, M]) {{
          for t in 0..4 {{ {STEPS[step]} }}
        }}"""
    inputs = {"u": rng.random((170, 1024), np.float32), "u0": rng.random((3, 1), np.float32)}
    expected = on("reference")(program, inputs, ["u", "v"])
    on("cpu library").expect(program, inputs, expected, 1e-5)


@pytest.mark.parametrize("device", ["cpu", "sim:gfx90a"])
@pytest.mark.parametrize("rule", ["periodic", "clamp", "mirror"])
def test_fluxes_under_any_rule_are_blocked(on, rng, device, rule):
    program = f"""
        kernel fluxes(inout u: f32[NY, NX] boundary {rule}) {{
          var own: f32[NY, NX] boundary {rule};
          var between: f32[NY, NX] boundary {rule};
          @time_tile(2)
          repeat 3 {{
            own[y, x] = u[y, x] * u[y, x] / 2;
            between[y, x] = u[y+1, x] - u[y, x];
            u[y, x] -= (own[y, x+1] - own[y, x-1] + between[y-1, x] - between[y, x]) / 8;
          }}
        }}"""
    inputs = {"u": rng.random((37, 70), np.float32)}
    on(device).expect(program, inputs, on("reference")(program, inputs, ["u"]), 1e-5)


@pytest.mark.parametrize("width", [128, 127])
def test_planes_that_alias_give_the_plain_answer(on, rng, width):
    program = """
        kernel deep(inout u: f64[NZ, NY, NX] boundary periodic, out before: f64[NZ, NY, NX]) {
          var old: f64[NZ, NY, NX] boundary periodic;
          repeat 17 {
            old[z, y, x] = sum(k in -3..4: u[z+k, y+1, x-1]) / 7 - old[z, y, x] / 2;
            swap(u, old);
          }
          before = old;
        }"""
    start = rng.random((5, 256, width))
    u, old = start, np.zeros_like(start)
    for _ in range(17):
        u, old = sum(np.roll(u, (-k, -1, 1), (0, 1, 2)) for k in range(-3, 4)) / 7 - old / 2, u
    on("cpu").expect(program, {"u": start}, {"u": u, "before": old}, 1e-12)


@pytest.mark.parametrize("limit", [(), ("--device-memory", "1500K")])
def test_many_steps_on_rows_that_are_not_whole_lines(on, rng, limit):
    """With AVX-512 they run on padded copies, which a tight limit has no room for."""
    program = """
        kernel drift(inout u: i32[NY, NX] boundary periodic, inout v: i32[NY, NX], steps: i32) {
          repeat steps { u[y, x] = u[y-1, x] - u[y, x+1]; v[y, x] += u[y, x]; }
        }"""
    u, v = rng.integers(0, 9, (2, 300, 333), "i4")
    inputs = {"u": u, "v": v, "steps": 33}
    for _ in range(33):
        u = np.roll(u, 1, 0) - np.roll(u, -1, 1)
        v = v + u
    replace(on("cpu"), run_options=limit).expect(program, inputs, {"u": u, "v": v})
