"""Faults that only a run can find end it with the same message on every device."""

import re

import numpy as np
import pytest
from runner import RunError

# `k` holds harmless values, of which each case spoils one.
PROGRAM = """\
const TABLE = [10, 20, 30];
kernel pair(a: f32[N], out b: f32[N]) { b = a; }
kernel faults(u: f32[M, N] boundary (clamp, none), k: i64[12], out y: f32[N], out n: i64) {
  y[i] = u[-1, i == 7 ? k[0] : i];
  forall i in 0..N { y[i == 7 ? k[1] : i] += 1; }
  y[i] += TABLE[i == 7 ? k[2] : 0];
  y[i] += 1 div (i == 7 ? k[3] : 1);
  n = 1 % k[4];
  for t in 0..3 by k[5] { n += 1; }
  y[i] += sum(j in 0..3 by k[6]: 1);
  n += i64(sum(j in 0..k[7]: u[0, j]));
  y[k[8]] = 1;
  assert k[9] == 1, "k[9] is {not} 1";
  let length = k[10];
  var scratch: f32[length];
  let wanted = k[11] * N;
  var other: f32[wanted];
  pair(y, other);
  while true { n += i64(y[k[0]]); break; }
}
"""

CASES = [
    (0, 70, 4, "`u` is read at index 70 of axis 1, which has 70 cells"),
    (0, -(2**40), 4, "`u` is read at index -1099511627776 of axis 1, which has 70 cells"),
    (1, 2**32, 5, "`y` is written at index 4294967296 of axis 0, which has 70 cells"),
    (2, 3, 6, "`TABLE` is read at index 3 of axis 0, which has 3 cells"),
    (3, 0, 7, "integer division by zero"),
    (4, 0, 8, "integer division by zero"),
    (5, 0, 9, "the step is 0, but must be positive"),
    (6, -2, 10, "the step is -2, but must be positive"),
    (7, 71, 11, "`u` is read at index 70 of axis 1, which has 70 cells"),
    (8, -1, 12, "`y` is written at index -1 of axis 0, which has 70 cells"),
    (9, 0, 13, "k[9] is {not} 1"),
]


def message_of(run, program, inputs):
    with pytest.raises(RunError) as failure:
        run(program, inputs, [])
    return str(failure.value)


def test_a_fault_names_its_line_and_cause(run):
    def spoilt(slot, value):
        return {"u": np.ones((3, 70), np.float32), "k": np.where(np.arange(12) == slot, value, 1)}

    run.expect(PROGRAM, spoilt(0, 1), {"n": 5})
    for slot, value, line, cause in CASES:
        message = message_of(run, PROGRAM, spoilt(slot, value))
        assert re.search(rf"program\.hpk:{line}:\d+: error: {re.escape(cause)}", message)

    assert re.search("`scratch`.*-4", message_of(run, PROGRAM, spoilt(10, -4)))
    assert re.search("memory", message_of(run, PROGRAM, spoilt(10, 2**48)))
    disagreement = message_of(run, PROGRAM, spoilt(11, 2))
    assert "70" in disagreement
    assert "140" in disagreement


def test_sizes_that_make_a_read_or_write_leave_its_array_are_refused(run):
    program = """
        kernel sizes(a: f32[N], b: f32[M], c: f32[K] boundary periodic, d: f32[N], out y: f32[N]) {
          y[i] = a[i] + b[i] + c[i] + d[i];
          forall i in 0..M { y[i] += 1; }
        }"""

    def inputs(**sizes):
        return {name: np.ones(sizes.get(name, 40), np.float32) for name in "abcd"}

    assert "`b` is read" in message_of(run, program, inputs(b=39))
    assert "`y` is written" in message_of(run, program, inputs(b=41))
    assert "`c` is read" in message_of(run, program, inputs(c=0))
    disagreement = message_of(run, program, inputs(d=41))
    assert all(word in disagreement for word in ("`a`", "`d`", "40", "41"))


def test_a_fault_ends_a_loop_that_would_never_end(run):
    program = """
        kernel endless(at: i32[N], out y: i32[N]) {
          while y[0] >= 0 { y[i] = y[at[i]]; }
        }"""
    assert "index 9 of axis 0" in message_of(run, program, {"at": np.int32([0, 9, 1])})
