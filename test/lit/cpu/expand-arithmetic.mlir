// With constant operands, the expansions fold to the values that the language defines.
// RUN: hpk-opt %s --hpk-expand-arithmetic --canonicalize | FileCheck %s

// Two cells left of `a b c d` lie a, c and c. Nine cells left lie a, d and d.
// CHECK-LABEL: @folds
// CHECK: return %c0, %c2, %c2, %c0, %c3, %c3
func.func @folds() -> (index, index, index, index, index, index) {
  %near = arith.constant -2 : index
  %far = arith.constant -9 : index
  %n = arith.constant 4 : index
  %0 = hpk.fold clamp %near, %n
  %1 = hpk.fold periodic %near, %n
  %2 = hpk.fold mirror %near, %n
  %3 = hpk.fold clamp %far, %n
  %4 = hpk.fold periodic %far, %n
  %5 = hpk.fold mirror %far, %n
  return %0, %1, %2, %3, %4, %5 : index, index, index, index, index, index
}

// CHECK-LABEL: @divisions
// CHECK: return %c-3_i32, %c2_i32, %c-2147483648_i32
func.func @divisions() -> (i32, i32, i32) {
  %a = arith.constant -7 : i32
  %b = arith.constant 3 : i32
  %lowest = arith.constant -2147483648 : i32
  %minus = arith.constant -1 : i32
  %0 = hpk.div %a, %b : i32
  %1 = hpk.mod %a, %b : i32
  %2 = hpk.div %lowest, %minus : i32
  return %0, %1, %2 : i32, i32, i32
}
