// A kernel with a body is launched by its address, and its function may return early.
// RUN: hpk-opt %s --host-lower-launches | FileCheck %s
// RUN: hpk-opt %s --host-lower-launches --host-convert-to-llvm --canonicalize \
// RUN:   | FileCheck %s --check-prefix=LLVM --implicit-check-not=host.
// One that has become source is launched by its name.
// RUN: hpk-opt %s --hpk-prepare-for-printing --hpk-embed-kernels --host-lower-launches \
// RUN:   | FileCheck %s --check-prefix=GPU --implicit-check-not=@set

// CHECK: func.func private @set(%{{.*}}: !llvm.ptr, %[[TILE:.*]]: index)
// CHECK: memref.store %{{.*}}[%[[TILE]]]
// CHECK: host.runtime "hpk_call_begin"
// CHECK: host.runtime "hpk_array_data"
// CHECK: host.runtime "hpk_launch_cpu"
// LLVM: llvm.func internal @set
// LLVM: llvm.store
// LLVM-NEXT: llvm.return
// LLVM: llvm.call @hpk_launch_cpu
// GPU: host.text "#include <hpk/device.h>{{.*}}__global__{{.*}}blockIdx.x
// GPU: host.runtime "hpk_launch_gpu"
func.func private @set(%u: memref<?xf32>, %v: f32) attributes {host.workgroup = array<i64: 1, 1, 1>} {
  %tile = gpu.block_id x
  memref.store %v, %u[%tile] : memref<?xf32>
  host.leave
  return
}

func.func @run(%queue: !host.queue, %u: !host.buffer, %v: f32, %n: index) {
  %call = host.begin %queue
  host.launch %call, @set grid [%n, %n, %n] workgroup [1, 1, 1] (%u, %v : !host.buffer, f32)
  return
}
