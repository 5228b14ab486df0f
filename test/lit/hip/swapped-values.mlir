// The running values of a loop change all at once, also where one takes another's place.
// RUN: hpk-opt %s --hpk-prepare-for-printing --hpk-embed-kernels | %python %S/Inputs/source.py | FileCheck %s
// CHECK: for (
// CHECK-NEXT: const float next_b = a + b;
// CHECK-NEXT: a = b;
// CHECK-NEXT: b = next_b;
func.func private @fibonacci(%out: memref<f32> loc("out"), %n: index loc("n"))
    attributes {host.workgroup = array<i64: 1, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %last:2 = "scf.for"(%c0, %n, %c1, %one, %one) ({
  ^body(%i: index, %a: f32 loc("a"), %b: f32 loc("b")):
    %sum = arith.addf %a, %b : f32
    scf.yield %b, %sum : f32, f32
  }) : (index, index, index, f32, f32) -> (f32, f32)
  memref.store %last#0, %out[] : memref<f32>
  return
}
