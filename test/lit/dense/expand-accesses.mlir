// A checked axis is tested first, then a constant one; a folded index is always loaded.
// RUN: hpk-opt %s --hpk-expand-accesses | FileCheck %s

// CHECK-LABEL: @read(
// CHECK-SAME: %[[N:.*]]: index, %[[I:.*]]: index, %[[J:.*]]: index, %[[K:.*]]: index, %[[FILL:.*]]: f32)
// CHECK: %[[CELLS:.*]] = hpk.cells
// CHECK: hpk.inside %[[K]], %[[N]]
// CHECK-NEXT: scf.if
// CHECK:   hpk.inside %[[I]], %[[N]]
// CHECK:   scf.if
// CHECK:     hpk.fold mirror %[[J]], %[[N]]
// CHECK:     memref.load %[[CELLS]]
// CHECK:     arith.extf {{.*}} f16 to f32
// CHECK:   else
// CHECK-NEXT: scf.yield %[[FILL]]
// CHECK: else
// CHECK-NEXT: hpk.fail "{{.*}}`u` is read at index {0} of axis 2{{.*}}"(%[[K]], %[[N]])
func.func @read(%n: index, %i: index, %j: index, %k: index, %fill: f32) -> f32 {
  %u = hpk.declare [%n, %n, %n] : !hpk.array<f16, 3>
  %v = hpk.read "u" %u[%i, %j, %k] [constant, mirror, checked]
      fills(%fill, %fill, %fill : f32, f32, f32) {nonEmpty} : !hpk.array<f16, 3>
  return %v : f32
}
