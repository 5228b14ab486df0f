// Constant division floors, a table gives its entry, and a shuffle outlives its uses.
// RUN: hpk-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @floors
// CHECK-DAG: %[[Q:.*]] = arith.constant -4 : index
// CHECK-DAG: %[[R:.*]] = arith.constant 1 : index
// CHECK: return %[[Q]], %[[R]]
func.func @floors() -> (index, index) {
  %a = arith.constant -7 : index
  %b = arith.constant 2 : index
  %q = hpk.div %a, %b : index
  %r = hpk.mod %a, %b : index
  return %q, %r : index, index
}

// CHECK-LABEL: @entry
// CHECK-NEXT: arith.constant 30 : i32
func.func @entry() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = hpk.table [%c2, %c2] dense<[10, 20, 30, 40]> : tensor<4xi32> -> !hpk.array<i32, 2>
  %v = hpk.read "t" %t[%c1, %c0] [checked, checked] : !hpk.array<i32, 2>
  return %v : i32
}

// CHECK-LABEL: @unused
// CHECK-NEXT: wave.shuffle_xor
func.func @unused(%v: f32) {
  %w = wave.shuffle_xor %v mask 1 width 32 : f32
  return
}
