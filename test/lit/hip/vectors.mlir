// A kernel on vectors and matrix cores is printed as readable HIP, which clang compiles to wide
// accesses and packed arithmetic, with the next loads ahead of the product and no scratch.
// RUN: hpk-opt %s --hpk-prepare-for-printing --hpk-embed-kernels | %python %S/Inputs/source.py > %t.hip
// RUN: FileCheck %s < %t.hip
// RUN: clang++ -x hip -O3 --offload-arch=gfx90a --offload-device-only -nogpuinc -nogpulib \
// RUN:   -DHPK_FREESTANDING -I%S/../../../runtime/include -S %t.hip -o %t.s
// RUN: FileCheck %s --check-prefix=ASM < %t.s
// RUN: %python %S/../../../bench/main_loop.py %t.s | FileCheck %s --check-prefix=LOOP

// CHECK: __launch_bounds__(64) HPK_WAVES_PER_SIMD(2)
// CHECK: product(const hpk::f16 *__restrict__ x, float *__restrict__ y, int64_t n)
// CHECK: alignas(16) __shared__ uint8_t lds[1024];
// CHECK: hpk::f16 *tile = (hpk::f16 *)&lds[0];
// CHECK: hpk::vec<float, 4> sums = hpk::vec<float, 4>{};
// CHECK: for (
// CHECK: hpk::store(&tile[(lane ^ 5) * 8], hpk::fma(ahead, hpk::splat<8>(hpk::to_f16(3.0f)), ahead));
// CHECK-NEXT: hpk::lds_barrier();
// CHECK-NEXT: = hpk::load<8, 2>(&x[
// CHECK-NEXT: hpk::schedule_fence();
// CHECK: hpk::mfma_16x16x16_f16(hpk::pick<0, 1, 2, 3>(tile_run),
// CHECK: hpk::pick<7, 6, 5, 4>(tile_run), sums);
// CHECK: hpk::store(&y[lane * 4], hpk::select(n < 5, hpk::pack(sums[1], sums[0], 1.0f, 1.0f), sums));

// ASM: Loop Header
// ASM: v_pk_fma_f16
// ASM: ds_write_b128
// ASM: global_load_dwordx4
// ASM: ds_read_b128
// ASM: v_mfma_f32_16x16x16f16
// LOOP: 0 bytes of scratch
// LOOP: global loads ahead of products: 1 of 1, each by 32 matrix cycles
!Lds = memref<1024xi8, #gpu.address_space<workgroup>>
!Tile = memref<512xf16, #gpu.address_space<workgroup>>
func.func private @product(%x: memref<?xf16> loc("x"), %y: memref<?xf32> loc("y"), %n: index loc("n"))
    attributes {host.workgroup = array<i64: 64, 1, 1>, hip.waves_per_simd = 2} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : vector<4xf32>
  %threes = arith.constant dense<3.0> : vector<8xf16>
  %lds = memref.alloca() : !Lds loc("lds")
  %tile = memref.view %lds[%c0][] : !Lds to !Tile loc("tile")
  %lane = gpu.thread_id x loc("lane")
  %own = arith.muli %lane, %c8 overflow<nsw> : index
  %first = vector.load %x[%own] : memref<?xf16>, vector<8xf16>
  %last, %total = "scf.for"(%c0, %n, %c1, %first, %zeros) ({
  ^body(%k: index loc("k"), %ahead: vector<8xf16> loc("ahead"), %sums: vector<4xf32> loc("sums")):
    %scaled = vector.fma %ahead, %threes, %ahead : vector<8xf16>
    %other = arith.xori %lane, %c5 : index
    %place = arith.muli %other, %c8 overflow<nsw> : index
    vector.store %scaled, %tile[%place] : !Tile, vector<8xf16>
    wave.lds_barrier
    %at = arith.addi %own, %k overflow<nsw> : index
    %next = vector.load %x[%at] {alignment = 2} : memref<?xf16>, vector<8xf16>
    wave.schedule_fence
    %both = vector.load %tile[%own] : !Tile, vector<8xf16>
    %a = vector.extract_strided_slice %both {offsets = [0], sizes = [4], strides = [1]}
        : vector<8xf16> to vector<4xf16>
    %b = vector.shuffle %both, %both [7, 6, 5, 4] : vector<8xf16>, vector<8xf16>
    %d = wave.multiply "mfma_16x16x16_f16" %a, %b, %sums : vector<4xf16>, vector<4xf16>, vector<4xf32>
    wave.lds_barrier
    scf.yield %next, %d : vector<8xf16>, vector<4xf32>
  }) : (index, index, index, vector<8xf16>, vector<4xf32>) -> (vector<8xf16>, vector<4xf32>)
  %e:4 = vector.to_elements %total : vector<4xf32>
  %swapped = vector.from_elements %e#1, %e#0, %one, %one : vector<4xf32>
  %few = arith.cmpi slt, %n, %c5 : index
  %result = arith.select %few, %swapped, %total : vector<4xf32>
  %to = arith.muli %lane, %c4 overflow<nsw> : index
  vector.store %result, %y[%to] : memref<?xf32>, vector<4xf32>
  return
}
