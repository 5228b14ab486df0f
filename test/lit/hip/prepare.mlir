// A load becomes a variable only if a store lies before its use, and a shared index is repeated.
// RUN: hpk-opt %s --hpk-prepare-for-printing --mlir-use-nameloc-as-prefix | FileCheck %s
// CHECK: %a_here = memref.load
// CHECK: arith.addi
// CHECK-NEXT: %{{[0-9]+}} = memref.load
// CHECK: arith.addi
// CHECK-NEXT: memref.store %a_here
func.func @exchange(%a: memref<?xf32> loc("a"), %i: index) {
  %c1 = arith.constant 1 : index
  %next = arith.addi %i, %c1 overflow<nsw> : index
  %left = memref.load %a[%i] : memref<?xf32>
  %right = memref.load %a[%next] : memref<?xf32>
  memref.store %right, %a[%i] : memref<?xf32>
  memref.store %left, %a[%next] : memref<?xf32>
  return
}
