"""Programs that look as if an optimisation applied to them, when it would change their meaning."""

import numpy as np


def test_sweeps_whose_columns_are_not_independent(run, rng):
    program = """
        kernel sweeps(inout slanted: i32[K, N] boundary periodic,
                      inout sideways: i32[K, N] boundary zero, inout first: i32[K, N],
                      inout carried: i32[N] boundary periodic, out history: i32[K, N],
                      out total: i64, out running: i64[K, N], out cut: i32[K, N]) {
          for k in 1..K { slanted[k, i] += slanted[k-1, i+1]; }
          for k in 0..K { sideways[k, i] = sideways[k, i-1] + sideways[k-1, i]; }
          for k in 1..K { first[k, i] += first[k-1, 0]; }
          for k in 0..K { history[k, i] = carried[i+1]; carried[i] = history[k, i] + 1; }
          for k in 0..K { forall i in 0..N { running[k, i] = total; total += 1; } }
          for k in 0..K { cut[k, i] = 1; if k == 2 { break; } }
        }"""
    x = rng.integers(0, 9, (7, 700), np.int32)
    slanted, sideways, first = x.copy(), np.pad(x, ((0, 0), (1, 0)))[:, :-1], x.copy()
    for k in range(1, 7):
        slanted[k] += np.roll(slanted[k - 1], -1)
        first[k] += first[k - 1, 0]
    level = np.indices(x.shape)[0]
    expected = {
        "slanted": slanted, "sideways": sideways.cumsum(axis=0), "first": first,
        "history": [np.roll(x[0], -k - 1) + k for k in range(7)],
        "running": 700 * level, "total": 4900, "cut": level <= 2,
    }  # fmt: skip
    run.expect(program, {"slanted": x, "sideways": x, "first": x, "carried": x[0]}, expected)


def test_a_second_buffer_keeps_the_cells_that_a_step_leaves_alone(run, rng):
    program = """
        kernel partial(inout inner: i32[N], inout growing: i32[N], inout guarded: i32[N],
                       inout poked: i32[N], inout mixed: i32[N], steps: i32) {
          for t in 0..steps {
            forall i in 1..N-1 { inner[i] = inner[i-1] + inner[i+1]; }
            forall i in t+1..N-t { growing[i] = growing[i-1] + 1; }
            forall i in 1..N { if (i + t) % 3 == 0 { guarded[i] = guarded[i-1]; } }
            forall i in 1..N { poked[i] = poked[i-1]; }
            poked[0] += 100;
            forall i in 0..N div 2 { mixed[2*i] = mixed[2*i+1]; mixed[1] += mixed[2*i]; }
          }
        }"""
    x = rng.integers(0, 9, 515, np.int32)
    fields = {name: x.copy() for name in ("inner", "growing", "guarded", "poked", "mixed")}
    inner, growing, guarded, poked, mixed = fields.values()
    i = np.arange(515)
    for t in range(4):
        inner[1:-1] = inner[:-2] + inner[2:]
        growing[t + 1 : 515 - t] = growing[t : 514 - t] + 1
        guarded[:] = np.where((i > 0) & ((i + t) % 3 == 0), np.roll(guarded, 1), guarded)
        poked[:] = np.r_[poked[0] + 100, poked[:-1]]
        added = mixed[:-1:2].sum()
        mixed[:-1:2] = mixed[1::2]
        mixed[1] += added
        if t >= 2:
            run.expect(program, dict.fromkeys(fields, x) | {"steps": t + 1}, fields)


def test_what_is_never_evaluated_cannot_fail(run):
    program = """
        kernel idle(u: f32[N], empty: f32[Z], k: i64[2], out y: f32[N], out n: i64) {
          let zero = k[0];
          let far = k[1];
          forall i in 0..zero { y[i] = u[far] + 1 div zero; }
          forall i in 0..N, j in 0..zero { y[i+far] += u[i+far]; }
          forall i in 0..zero, j in 0..N by zero { y[j] = 9; }
          forall i in 0..N { if zero > 0 { y[i+far] = u[i-far] + far % zero; } }
          y[i] += sum(j in 0..zero: u[i+far]) + sum(j in 0..Z: empty[j] * empty[0]);
          y[i] += u[i] > 5 ? sum(j in 0..N: u[j+far]) : 1;
          y[i] += zero == 0 ? 1 : u[far];
          for t in 0..zero { y[i] = u[i+far]; }
          for t in 0..N + far { if t == 3 { break; } y[t] += u[t]; }
          if zero > 0 { let cells = -far; var never: f32[cells]; n = i64(never[0]); }
          while n < N && u[n] > 0 { n += 1; }
          n += zero != 0 ? far div zero : 0;
        }"""
    inputs = {"u": np.ones(90, np.float32), "empty": np.float32([]), "k": np.array([0, 2**40])}
    run.expect(program, inputs, {"y": 2 + (np.arange(90) < 3), "n": 90})


def test_scalars_pass_between_parallel_and_sequential_code(run, rng):
    program = """
        kernel scalars(x: i32[N], inout limits: i64[2], flip: bool, gain: f16, level: u8,
                       out peak_at: i64, out any: bool, out head: i32[N], out a: i32, out b: i32,
                       out sizes: i64, out half: f16, out byte: u8, out slots: i32[4]) {
          let peak = max(i in 0..N: x[i]);
          forall i in 0..N { if x[i] == peak { peak_at = i; any = !flip; } }
          forall i in 0..peak_at { head[i] = peak - x[i]; }
          forall i in limits[0]..limits[1] { limits[1] += 1; }
          a = 1;
          b = 2;
          forall i in 0..1 { a = b; b = a; }
          for t in 0..4 {
            let cells = 100 * t + peak_at;
            var ones: i64[cells] = 1;
            sizes += sum(i in 0..cells: ones[i]);
            slots[sizes % 4] += 1;
          }
          half = gain * 3;
          byte = level + level;
        }"""
    x = rng.integers(0, 99, 1000, np.int32)
    x[777] = 100
    inputs = {"x": x, "limits": np.array([3, 700]), "flip": False, "gain": 2049, "level": 200}
    expected = {
        "peak_at": 777, "any": True, "head": (100 - x) * (np.arange(1000) < 777),
        "limits": [3, 1397], "a": 2, "b": 1, "sizes": 4 * 777 + 600, "slots": [1, 1, 1, 1],
        "half": 6144, "byte": 255,
    }  # fmt: skip
    run.expect(program, inputs, expected)


def test_a_kept_array_outlives_swaps_and_writes(run):
    program = """
        kernel keep(inout a: i32[N], inout b: i32[N], out sum: i32[N]) {
          for t in 0..5 {
            let before = a;
            var fresh: i32[N];
            swap(a, fresh);
            a[i] += b[i] + 1;
            swap(b, fresh);
            sum += before;
            if t == 2 { break; }
          }
        }"""
    x = np.arange(300, dtype=np.int32)
    expected = {"a": 10 * x + 2, "b": x + 1, "sum": 12 * x + 2}
    run.expect(program, {"a": x, "b": 10 * x}, expected)


def test_an_outer_axis_may_exceed_the_limits_of_a_launch(run):
    program = """
        kernel tall(n: i64, out flat: i32[n, 2], out deep: i32[n, 1, 2], out total: i64) {
          flat[i, j] = 2 * i + j;
          deep[i, j, k] = flat[n - 1 - i, k];
          total = sum(i in 0..n, j in 0..2: i64(flat[i, j]));
        }"""
    flat = np.arange(600_002).reshape(-1, 2)
    expected = {"flat": flat, "deep": flat[::-1, None], "total": flat.sum()}
    run.expect(program, {"n": len(flat)}, expected)


def test_names_that_c_and_hip_reserve_are_plain_names(run):
    program = """
        kernel names(class: f32[NULL], threadIdx: f32[NULL], errno: f32, inout queue: f32[NULL],
                     out hpk_call: f32[NULL], out return: f32, linux: i32 = 2) {
          var int64_t: f32[NULL];
          forall blockIdx in 0..NULL {
            let sqrtf = sqrt(class[blockIdx]);
            let __global__ = sqrtf + threadIdx[blockIdx];
            int64_t[blockIdx] = __global__ * errno;
          }
          for this in 0..linux { queue[hpk] += int64_t[hpk]; }
          hpk_call = queue;
          return = sum(NAN in 0..NULL: queue[NAN]);
        }"""
    x = np.arange(5, dtype=np.float32)
    inputs = {"class": x * x, "threadIdx": x, "errno": 3, "queue": x}
    run.expect(program, inputs, {"hpk_call": 13 * x, "return": 130})
