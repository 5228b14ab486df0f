// Consecutive cells are loaded whole, others gathered, and a varying condition becomes a mask.
// RUN: hpk-opt %s --hpk-vectorize --canonicalize | FileCheck %s

// CHECK-LABEL: @masks
// CHECK: scf.for {{.*}} step %c4
// CHECK: vector.load {{.*}} vector<4xf32>
// CHECK: %[[MASK:.*]] = arith.cmpf
// CHECK: vector.gather
// CHECK: vector.maskedstore %{{.*}}, %[[MASK]]
func.func @masks(%a: memref<?xf32>, %b: memref<?xf32>, %n: index, %limit: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %a[%i] : memref<?xf32>
    %large = arith.cmpf ogt, %v, %limit : f32
    scf.if %large {
      %even = arith.addi %i, %i : index
      %w = memref.load %a[%even] : memref<?xf32>
      memref.store %w, %b[%i] : memref<?xf32>
    }
  } {hpk.lanes = 4, hpk.whole_vectors}
  return
}

// The last vector is masked rather than slid back, which would update some cells twice.
// CHECK-LABEL: @tail
// CHECK: %[[TAIL:.*]] = arith.cmpi
// CHECK: vector.maskedload %{{.*}}, %[[TAIL]]
// CHECK: vector.maskedstore %{{.*}}, %[[TAIL]]
func.func @tail(%a: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %a[%i] : memref<?xf32>
    %w = arith.addf %v, %v : f32
    memref.store %w, %a[%i] : memref<?xf32>
  } {hpk.lanes = 4}
  return
}

// CHECK-LABEL: @atomics
// CHECK-NOT: vector
func.func @atomics(%a: memref<?xf32>, %n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %old = memref.atomic_rmw addf %v, %a[%i] : (f32, memref<?xf32>) -> f32
  } {hpk.lanes = 4}
  return
}
