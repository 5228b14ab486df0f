// Kernels that differ only in what they are given become one function. On the CPU its flags are
// released and acquired, and a thread that waits for long gives way.
// RUN: hpk-opt %s --hpk-schedule-host --mlir-use-nameloc-as-prefix | FileCheck %s
// RUN: hpk-opt %s --hpk-schedule-host --host-lower-to-runtime --host-lower-launches \
// RUN:   | FileCheck %s --check-prefix=CPU
// CHECK: func.func private @twice_pass_on(%first: memref<?xi32>, %second:
// CHECK-NOT: func.func private
// CHECK: host.launch %call, @twice_pass_on {{.*}}(%first, %second :
// CHECK: host.launch %call, @twice_pass_on {{.*}}(%second, %first :
// CPU: llvm.load {{.*}} atomic acquire
// CPU: host.runtime "sched_yield"
// CPU: llvm.store {{.*}} atomic release
func.func @twice() {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %first = hpk.declare [%c1] : !hpk.array<i32, 1> loc("first")
  %second = hpk.declare [%c1] : !hpk.array<i32, 1> loc("second")
  %a = hpk.cells %first : !hpk.array<i32, 1> -> memref<?xi32> loc("first")
  %b = hpk.cells %second : !hpk.array<i32, 1> -> memref<?xi32> loc("second")
  host.kernel "pass_on" grid [%c1, %c1, %c1] workgroup [1, 1, 1] {
    %tile = gpu.block_id x
    wave.await %a[%tile], %one : memref<?xi32>
    wave.signal %b[%tile], %one : memref<?xi32>
  }
  host.kernel "pass_back" grid [%c1, %c1, %c1] workgroup [1, 1, 1] {
    %tile = gpu.block_id x
    wave.await %b[%tile], %one : memref<?xi32>
    wave.signal %a[%tile], %one : memref<?xi32>
  }
  return
}
