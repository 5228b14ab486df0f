"""What declarations, array statements, loops and calls mean. Answers are numpy's or by hand."""

import numpy as np


def whole(rng, shape, dtype=np.float32, below=10):
    """Small whole numbers, whose sums are exact in any order."""
    return rng.integers(0, below, shape).astype(dtype)


def test_variables_start_afresh_and_lets_keep_their_values(run, rng):
    program = """
        kernel variables(inout a: f32[N], inout count: i32, out fresh: f32[N], out kept: f32[N],
                         out untouched: i64[N], out before: i32, out started: f32[N],
                         out scoped: i32, out idle: f64, scale: f32 = 2 * 1.5) {
          for t in 0..3 {
            var sum: f32[N];
            var visits: i32;
            visits += 1;
            sum[i] += a[i] * visits;
            fresh[i] += sum[i];
          }
          let snapshot = a;
          let old = count;
          var copy = a;
          var sevens: f32[N] = 7;
          a[i] = scale * a[i];
          count += 5;
          copy[i] += sevens[i];
          kept = snapshot;
          before = old;
          started = copy;
          if count > 0 { let x = 1; scoped += x; }
          if count > 0 { let x = 10; scoped += x; }
        }"""
    a = whole(rng, 301)
    expected = {
        "a": 3 * a, "count": 9, "fresh": 3 * a, "kept": a, "untouched": np.zeros(301),
        "before": 4, "started": a + 7, "scoped": 11, "idle": 0,
    }  # fmt: skip
    run.expect(program, {"a": a, "count": 4}, expected)


def test_sizes_and_types_are_names(run, rng):
    program = """
        const GAIN = 1;
        kernel sizes(edges: T[N + 1], widths: T[N], six: i32[A, B, 2, 1, B, A], copies: i32,
                     out scaled: T[N], out tiled: T[copies, 2 * N],
                     out moved: i32[A, B, 2, 1, B, A], out marks: i64[M]) {
          scaled[i] = GAIN * (edges[i+1] - edges[i]) * widths[i];
          tiled[c, i] = widths[i % N] + c;
          moved[a, b, c, d, e, f] = six[f, e, 1 - c, d, b, a];
          marks[i] = M - i;
        }"""
    edges, widths = whole(rng, 38, np.float64), whole(rng, 37, np.float64)
    six = whole(rng, (3, 5, 2, 1, 5, 3), np.int32, 1000)
    expected = {
        "scaled": 3 * np.diff(edges) * widths,
        "tiled": np.tile(widths, 2) + np.arange(3)[:, None],
        "moved": six.transpose(5, 4, 2, 3, 1, 0)[:, :, ::-1],
        "marks": [4, 3, 2, 1],
    }
    inputs = {"edges": edges, "widths": widths, "six": six, "copies": 3}
    run.expect(program, inputs, expected, options=["-D", "GAIN=3", "-D", "M=4", "-D", "T=f64"])


def test_every_read_sees_the_values_from_before_the_statement(run, rng):
    program = """
        kernel in_place(inout shifted: f32[N] boundary zero, inout reversed: f32[N],
                        inout turned: i32[M, M], inout a: f32[N] boundary periodic,
                        inout b: f32[N] boundary periodic, inout odd: f32[N],
                        inout relative: f32[N], inout grown: f32[N] boundary clamp,
                        inout rows: i32[M, M], inout next: i32[N], inout total: i64,
                        out seen: i64[N]) {
          shifted[i] = shifted[i-1];
          reversed[i] = reversed[N-1-i];
          turned[i, j] = turned[j, i];
          forall i in 0..N { a[i] = b[i+1]; b[i] = a[i-1]; }
          forall i in 1..N by 2 { if odd[i-1] > 4 { odd[i] = odd[i-1] + odd[1]; } }
          relative[i] = relative[i] - relative[0];
          grown[i] += grown[i+1];
          rows[i, j] = sum(k in 0..j + 1: rows[i, k]);
          next[i] = next[next[i]];
          forall i in 0..N { total += 1; seen[i] = total; }
        }"""
    n, m = 1031, 67
    x, y, square = whole(rng, n) + 1, whole(rng, n), whole(rng, (m, m), np.int32)
    links = whole(rng, n, np.int32, n)
    odd = x.copy()
    odd[1::2] = np.where(x[:-1:2] > 4, x[:-1:2] + x[1], x[1::2])
    inputs = dict.fromkeys(["shifted", "reversed", "a", "odd", "relative", "grown"], x)
    inputs |= {"b": y, "turned": square, "rows": square, "next": links, "total": 5}
    expected = {
        "shifted": np.r_[0, x[:-1]], "reversed": x[::-1], "turned": square.T,
        "a": np.roll(y, -1), "b": np.roll(x, 1), "odd": odd, "relative": x - x[0],
        "grown": x + np.r_[x[1:], x[-1]], "rows": square.cumsum(axis=1), "next": links[links],
        "total": 5 + n, "seen": np.full(n, 5),
    }  # fmt: skip
    run.expect(program, inputs, expected)


def test_scatter_adds_every_contribution_and_gather_follows_data(run, rng):
    program = """
        kernel scatter(bin: i32[N], x: f32[N], order: i64[N], inout singles: f32[B],
                       out doubles: f64[B], out counts: i32[B], out longs: i64[B], out total: f32,
                       out debt: i64, out pairs: f32[N div 2 + 1], out spread: f32[N + 2],
                       out placed: f32[N], out gathered: f32[N], out winner: i32[B],
                       out owned: bool[B], out edited: f32[N]) {
          forall i in 0..N {
            singles[bin[i]] += x[i] + singles[0];
            doubles[bin[i]] -= x[i];
            counts[bin[i]] += 1;
            longs[bin[i]] += 4294967296 * i;
            total += x[i];
            if x[i] > 4 { debt -= i; }
            pairs[i div 2] += x[i];
            placed[order[i]] = x[i];
            winner[bin[i]] = i;
          }
          forall i in 0..N, k in 0..3 { spread[i + k] += x[i]; }
          forall i in 0..N { edited[i] = x[i]; edited[i] += 1; edited[i] += 2; }
          gathered[i] = x[order[order[i]]];
          owned[b] = bin[winner[b]] == b;
        }"""
    n = 3001
    bins, x, order, start = whole(rng, n, np.int32, 7), whole(rng, n), rng.permutation(n), 2
    sums = np.bincount(bins, x)
    expected = {
        "singles": start + sums + start * np.bincount(bins), "doubles": -sums,
        "counts": np.bincount(bins), "longs": np.bincount(bins, np.arange(n)).astype(int) << 32,
        "total": x.sum(), "debt": -np.flatnonzero(x > 4).sum(),
        "pairs": np.bincount(np.arange(n) // 2, x), "spread": np.convolve(x, np.ones(3)),
        "placed": x[np.argsort(order)], "gathered": x[order[order]],
        "owned": np.ones(7, bool), "edited": x + 3,
    }  # fmt: skip
    inputs = {"bin": bins, "x": x, "order": order, "singles": np.full(7, start, np.float32)}
    run.expect(program, inputs, expected)


def test_ranges_step_reverse_and_depend_on_data(run, rng):
    program = """
        kernel ranges(starts: i32[R + 1], weights: f32[R], x: f32[E], step: i32,
                      out sums: f32[R], out owner: i32[E], out lower: i32[R, R],
                      out nested: i32[R, R], out strided: i64[E], out visited: i64,
                      out negative: i64, out empty: i32, out fixed: i32) {
          sums[r] = weights[r] * sum(e in starts[r]..starts[r+1]: x[e]);
          forall r in 0..R, e in starts[r]..starts[r+1] { owner[e] = r; }
          forall i in 0..R, j in 0..i + 1 { lower[i, j] = 1; }
          forall i in 0..R { let twice = 2 * i; forall j in i..R by 3 { nested[i, j] = twice; } }
          forall i in reverse 2..E by step { strided[i] = i; }
          for digit in reverse 1..9 by step { visited = 10 * visited + digit; }
          forall i in -5..-1, j in -3..3 by 2 { negative += i * j; }
          forall i in 5..2 { empty += 1; }
          for i in R..R { empty += 1; }
          repeat -step { empty += 1; }
          var end: i32 = 3;
          for i in 0..end { end += 1; fixed += 1; }
        }"""
    lengths = whole(rng, 70, np.int32, 9)
    starts = np.r_[0, lengths.cumsum()].astype(np.int32)
    x, weights, owner = whole(rng, starts[-1]), whole(rng, 70), np.repeat(np.arange(70), lengths)
    i, j = np.indices((70, 70))
    e = np.arange(len(x))
    expected = {
        "sums": weights * np.bincount(owner, x, 70), "owner": owner, "lower": j <= i,
        "nested": 2 * i * ((j >= i) & ((j - i) % 3 == 0)), "strided": e * (e % 3 == 2),
        "visited": 741, "negative": -14 * -3, "empty": 0, "fixed": 3,
    }  # fmt: skip
    run.expect(program, {"starts": starts, "weights": weights, "x": x, "step": 3}, expected)


def test_whole_arrays_combine_and_swap(run, rng):
    program = """
        kernel arrays(inout a: f32[M, N], inout b: f32[M, N], inout c: f32[M, N], turns: i32,
                      out mixed: f32[M, N], out filled: i32[N], out taken: f32[M, N]) {
          mixed = 2 * a - b / 4 + (-c) * turns;
          mixed += a;
          mixed -= 3 * b;
          filled = 7;
          repeat turns { swap(a, b); swap(b, c); }
          var local = a + b;
          swap(local, taken);
          local[i, j] += 1;
        }"""
    start = [whole(rng, (19, 45)) for _ in range(3)]
    a, b, c = start
    for turns in (0, 1, 2):
        end = start[turns:] + start[:turns]
        expected = dict(zip("abc", end, strict=True)) | {
            "mixed": 3 * a - 3.25 * b - turns * c,
            "filled": np.full(45, 7),
            "taken": end[0] + end[1],
        }
        run.expect(program, {"a": a, "b": b, "c": c, "turns": turns}, expected)


def test_loops_give_order(run, rng):
    program = """
        kernel loops(inout prefix: i64[N], inout down: f32[K, N], inout along: f32[K, N],
                     inout halved: f32[N], seed: i64, out halvings: i32, out collatz: i32,
                     out found: i64, out inner: i32, out grade: i32[3]) {
          for i in 1..N { prefix[i] += prefix[i-1]; }
          for k in 1..K { down[k, i] += down[k-1, i]; }
          for i in reverse 0..N - 1 { along[k, i] = max(along[k, i], along[k, i+1] - 1); }
          while max(i in 0..N: halved[i]) >= 1 { halved = halved / 2; halvings += 1; }
          var n = seed;
          while true {
            if n == 1 { break; } else if n % 2 == 0 { n = n div 2; } else { n = 3 * n + 1; }
            collatz += 1;
          }
          for i in 0..N { if prefix[i] > 100 { found = i; break; } }
          repeat 3 { for j in 0..10 { if j == 4 { break; } inner += 1; } }
          for g in 0..3 {
            if g == 0 { grade[g] = 5; } else if grade[g-1] == 5 { grade[g] = 6; }
            else { grade[g] = 7; }
          }
          assert collatz > 0, "never shown";
        }"""
    x, grid = whole(rng, 131, np.int64), whole(rng, (11, 131))
    slope = np.arange(131)
    expected = {
        "prefix": x.cumsum(), "down": grid.cumsum(axis=0),
        "along": np.maximum.accumulate((grid - slope)[:, ::-1], axis=1)[:, ::-1] + slope,
        "halved": grid[0] / 16, "halvings": 4, "collatz": 111,
        "found": np.argmax(x.cumsum() > 100), "inner": 12, "grade": [5, 6, 7],
    }  # fmt: skip
    inputs = {"prefix": x, "down": grid, "along": grid, "halved": grid[0], "seed": 27}
    run.expect(program, inputs, expected)


def test_calls_expand_in_place_under_their_own_names(run, rng):
    program = """
        kernel shift(x: T[N] boundary periodic, out y: T[N], out moved: i32, by_cells: i32 = 1) {
          forall i in 0..N by 2 { y[i] = x[i - by_cells]; moved += 1; }
        }
        kernel exchange(inout p: f32[N], inout q: f32[N]) { swap(p, q); bump(p); }

        kernel calls(a: f32[N] boundary zero, b: i32[M], out ya: f32[N], out yb: i32[M],
                     out moved: i32, out windows: f32[N], inout p: f32[N], inout q: f32[N],
                     out own: f32) {
          ya = 99;
          shift(a, ya, moved);
          shift(b, yb, by_cells = 3, moved = moved);
          windows[k] = window(a, k) + WIDTH;
          exchange(p, q);
          own = abs(3);
        }

        // The `k` of this sum is not the caller's `k`.
        fn window(u, at) = sum(k in 0..WIDTH: u[at + k]);
        fn abs(x) = x + 100;
        const WIDTH = HALF * 2;
        const HALF = 2;
        kernel bump(inout x: f32[L]) { x[i] += L; }"""
    a, b, q = whole(rng, 77), whole(rng, 10, np.int32), whole(rng, 77)
    expected = {
        "ya": np.roll(a, 1) * (np.arange(77) % 2 == 0),
        "yb": np.roll(b, 3) * (np.arange(10) % 2 == 0),
        "moved": 5, "windows": np.convolve(a, np.ones(4))[3:] + 4, "p": q + 77, "q": a, "own": 103,
    }  # fmt: skip
    run.expect(program, {"a": a, "b": b, "p": a, "q": q}, expected, options=["--kernel", "calls"])


def test_an_extent_may_be_zero(run):
    program = """
        kernel empty(inout none: f32[Z, N] boundary zero, some: f32[N], out column: f32[N],
                     out beyond: f32[N], out total: f32, out copy: f32[Z, N]) {
          var spare: f32[Z, N];
          repeat 3 { none[z, i] = none[z-1, i] + some[i]; swap(none, spare); }
          column[i] = some[i] + sum(z in 0..Z: none[z, i]);
          beyond[i] = none[0, i] + 1;
          total = norm(none) + sum(z in 0..Z, i in 0..N: 1);
          copy = none;
        }"""
    none, some = np.zeros((0, 5), np.float32), np.arange(5, dtype=np.float32)
    expected = {"none": none, "column": some, "beyond": np.ones(5), "total": 0, "copy": none}
    run.expect(program, {"none": none, "some": some}, expected)
