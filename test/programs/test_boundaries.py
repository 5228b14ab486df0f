"""What a read finds outside an array. numpy.pad gives the answers."""

import numpy as np


def test_each_rule_holds_however_far_the_read_goes(run):
    program = """
        const FAR = 23;
        kernel rules(z: f32[N] boundary zero, k: f32[N] boundary constant(-2.5),
                     c: f32[N] boundary clamp, p: f32[N] boundary periodic,
                     m: f32[N] boundary mirror, at: i64[2], out padded: f32[5, N + 2 * FAR],
                     out near: f32[5, N], out distant: f32[3, 2]) {
          forall i in 0..N + 2 * FAR {
            padded[0, i] = z[i - FAR];
            padded[1, i] = k[i - FAR];
            padded[2, i] = c[i - FAR];
            padded[3, i] = p[i - FAR];
            padded[4, i] = m[i - FAR];
          }
          forall i in 0..N {
            near[0, i] = z[i-2] + z[i+3];
            near[1, i] = k[i-2] + k[i+3];
            near[2, i] = c[i-2] + c[i+3];
            near[3, i] = p[i-2] + p[i+3];
            near[4, i] = m[i-2] + m[i+3];
          }
          forall j in 0..2 {
            distant[0, j] = c[at[j]] + z[at[j]];
            distant[1, j] = p[at[j]];
            distant[2, j] = m[at[j]];
          }
        }"""
    at = np.array([-(2**40) - 1, 2**62 + 5])
    for n in (1, 4, 133):
        x = np.arange(1, n + 1, dtype=np.float32)
        padded = np.array(
            [np.pad(x, 23), np.pad(x, 23, constant_values=-2.5)]
            + [np.pad(x, 23, mode) for mode in ("edge", "wrap", "reflect")]
        )
        there_and_back = np.r_[x, x[-2:0:-1]]
        expected = {
            "padded": padded,
            "near": padded[:, 21 : 21 + n] + padded[:, 26 : 26 + n],
            "distant": [x[[0, -1]], x[at % n], there_and_back[at % len(there_and_back)]],
        }
        run.expect(program, dict.fromkeys("zkcpm", x) | {"at": at}, expected)


def test_each_axis_has_its_rule_and_the_first_constant_wins(run, rng):
    program = """
        kernel axes(a: i32[M, N] boundary (periodic, constant(7)),
                    b: i32[M, N] boundary (constant(1), constant(2)),
                    c: i32[M, N] boundary (mirror, clamp), d: i32[M, N] boundary (none, zero),
                    out pa: i32[M + 4, N + 4], out pb: i32[M + 4, N + 4],
                    out pc: i32[M + 4, N + 4], out pd: i32[M, N + 4]) {
          pa[i, j] = a[i-2, j-2];
          pb[i, j] = b[i-2, j-2];
          pc[i, j] = c[i-2, j-2];
          pd[i, j] = d[i, j-2];
        }"""
    x = rng.integers(10, 99, (9, 71), np.int32)
    rows, columns = ((2, 2), (0, 0)), ((0, 0), (2, 2))
    expected = {
        "pa": np.pad(np.pad(x, rows, "wrap"), columns, constant_values=7),
        "pb": np.pad(np.pad(x, columns, constant_values=2), rows, constant_values=1),
        "pc": np.pad(np.pad(x, rows, "reflect"), columns, "edge"),
        "pd": np.pad(x, columns),
    }
    run.expect(program, dict.fromkeys("abcd", x), expected)


def test_rules_stay_with_the_name_and_only_evaluated_reads_count(run, rng):
    program = """
        kernel guards(u: f32[N], at: i32[N], inout walled: f32[N] boundary zero,
                      inout ring: f32[N] boundary periodic, out left: f32[N], out rising: bool[N],
                      out level: bool[N], out right: f32[N], out picked: f32[N], out ratio: i32[N],
                      out ends: f32[2]) {
          left[i] = i > 0 ? u[i-1] : 0;
          rising[i] = i + 1 < N && u[i+1] > u[i];
          level[i] = i == 0 || u[i-1] == u[i];
          forall i in 0..N { if i < N - 1 { right[i] = u[i+1]; } else { right[i] = -1; } }
          picked[i] = at[i] >= 0 && at[i] < N ? u[at[i]] : -1;
          ratio[i] = at[i] != 0 ? 1000 div at[i] : 0;
          swap(walled, ring);
          ends[0] = walled[-1];
          ends[1] = ring[-1];
        }"""
    u = rng.integers(1, 5, 203).astype(np.float32)
    at = rng.choice(np.array([-(2**31), -1, 0, 7, 202, 203, 2**31 - 1], np.int32), 203)
    expected = {
        "left": np.r_[0, u[:-1]],
        "rising": np.r_[np.diff(u) > 0, False],
        "level": np.r_[True, np.diff(u) == 0],
        "right": np.r_[u[1:], -1],
        "picked": [u[i] if 0 <= i < 203 else -1 for i in at],
        "ratio": [1000 // int(i) if i else 0 for i in at],
        "ends": [0, u[-1]],
    }
    run.expect(program, {"u": u, "at": at, "walled": u, "ring": u + 10}, expected)
