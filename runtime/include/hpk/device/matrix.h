// The matrix instructions. A part of <hpk/device.h>, and not for use alone.
//
// Each gives A B + C, and must be reached by every lane of a full wave. docs/targets.md says which
// entries a lane holds. That differs between instructions, so none stands in for another: one that
// the chip lacks is deleted.
#ifndef HPK_DEVICE_MATRIX_H
#define HPK_DEVICE_MATRIX_H

#include <hpk/device/vector.h>
#ifdef HPK_SIM
#include <hpk/sim/matrix.h>
#endif

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HPK_PRESENT(...)                                                                           \
  {                                                                                                \
    return {__VA_ARGS__};                                                                          \
  }
#if defined(HPK_SIM)
#define HPK_THE_CHIP_LACKS_THIS HPK_PRESENT // `sim` asks its target when the kernel runs.
#elif defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
#define HPK_THE_CHIP_LACKS_THIS(...) = delete;
#else
// The host's pass only parses kernels.
#define HPK_THE_CHIP_LACKS_THIS(...) HPK_PRESENT((void(a), void(b), c.native))
#endif

#if defined(__gfx942__)
#define HPK_CDNA3 HPK_PRESENT
#else
#define HPK_CDNA3 HPK_THE_CHIP_LACKS_THIS
#endif
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define HPK_SINCE_CDNA2 HPK_PRESENT
#else
#define HPK_SINCE_CDNA2 HPK_THE_CHIP_LACKS_THIS
#endif
#if defined(__gfx908__)
#define HPK_SINCE_CDNA1 HPK_PRESENT
#else
#define HPK_SINCE_CDNA1 HPK_SINCE_CDNA2
#endif
#if defined(__gfx928__)
#define HPK_HYGON HPK_PRESENT
#else
#define HPK_HYGON HPK_THE_CHIP_LACKS_THIS
#endif
#if defined(__GFX11__)
#define HPK_RDNA3 HPK_PRESENT
#else
#define HPK_RDNA3 HPK_THE_CHIP_LACKS_THIS
#endif
#if defined(__gfx1200__) || defined(__gfx1201__)
#define HPK_RDNA4 HPK_PRESENT
#else
#define HPK_RDNA4 HPK_THE_CHIP_LACKS_THIS
#endif
#if HPK_NVIDIA && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define HPK_HAS_MMA 1
#define HPK_SINCE_SM80 HPK_PRESENT
#else
#define HPK_HAS_MMA 0
#define HPK_SINCE_SM80 HPK_THE_CHIP_LACKS_THIS
#endif

namespace hpk {

#if HPK_HAS_MMA
// These follow the pattern of AMD's builtins, and <hpk/sim/matrix.h> has them too.
namespace ptx {
typedef detail::Array<float, 4> Sums;

#define HPK_MMA(name, shape_and_types)                                                             \
  template <class A, class B>                                                                      \
  HPK_DEVICE Sums name(A first, B second, Sums c) {                                                \
    auto a = detail::bit_cast<detail::Array<unsigned, 4>>(first);                                  \
    auto b = detail::bit_cast<detail::Array<unsigned, 2>>(second);                                 \
    asm volatile("mma.sync.aligned." shape_and_types ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "   \
                 "{%8, %9}, {%0, %1, %2, %3};"                                                     \
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));              \
    return c;                                                                                      \
  }
HPK_MMA(mma_m16n8k16_f16, "m16n8k16.row.col.f32.f16.f16")
HPK_MMA(mma_m16n8k16_bf16, "m16n8k16.row.col.f32.bf16.bf16")
HPK_MMA(mma_m16n8k8_tf32, "m16n8k8.row.col.f32.tf32.tf32")
#undef HPK_MMA

template <int N>
HPK_DEVICE detail::Array<unsigned, N> cvt_rna_tf32(detail::Array<float, N> values) {
  detail::Array<unsigned, N> rounded;
  HPK_EACH(i, N) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded[i]) : "f"(values[i]));
  return rounded;
}
} // namespace ptx
#endif

#define HPK_MATRIX(name, Factor, of_a, of_b, Sum, of_c)                                            \
  HPK_DEVICE vec<Sum, of_c> name(vec<Factor, of_a> a, vec<Factor, of_b> b, vec<Sum, of_c> c)

// clang-format off
// NOLINTBEGIN(modernize-use-nullptr): sim takes the modifiers as null pointers, so only 0 compiles.
HPK_MATRIX(mfma_16x16x16_f16, f16, 4, 4, float, 4)
  HPK_SINCE_CDNA1(__builtin_amdgcn_mfma_f32_16x16x16f16(a.native, b.native, c.native, 0, 0, 0))
HPK_MATRIX(mfma_32x32x8_f16, f16, 4, 4, float, 16)
  HPK_SINCE_CDNA1(__builtin_amdgcn_mfma_f32_32x32x8f16(a.native, b.native, c.native, 0, 0, 0))
HPK_MATRIX(mfma_16x16x16_bf16, bf16, 4, 4, float, 4)
  HPK_SINCE_CDNA2(__builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a.native, b.native, c.native, 0, 0, 0))
HPK_MATRIX(mfma_32x32x8_bf16, bf16, 4, 4, float, 16)
  HPK_SINCE_CDNA2(__builtin_amdgcn_mfma_f32_32x32x8bf16_1k(a.native, b.native, c.native, 0, 0, 0))
HPK_MATRIX(mfma_16x16x8_tf32, float, 2, 2, float, 4)
  HPK_CDNA3(__builtin_amdgcn_mfma_f32_16x16x8_xf32(a.native, b.native, c.native, 0, 0, 0))
HPK_MATRIX(mfma_16x16x4_f32, float, 1, 1, float, 4)
  HPK_SINCE_CDNA1(__builtin_amdgcn_mfma_f32_16x16x4f32(a[0], b[0], c.native, 0, 0, 0))
HPK_MATRIX(mfma_32x32x2_f32, float, 1, 1, float, 16)
  HPK_SINCE_CDNA1(__builtin_amdgcn_mfma_f32_32x32x2f32(a[0], b[0], c.native, 0, 0, 0))
HPK_MATRIX(mfma_16x16x4_f64, double, 1, 1, double, 4)
  HPK_SINCE_CDNA2(__builtin_amdgcn_mfma_f64_16x16x4f64(a[0], b[0], c.native, 0, 0, 0))
// NOLINTEND(modernize-use-nullptr)

// The names are from Hygon's published code. They have never met its compiler.
HPK_MATRIX(mmac_16x16x16_f16, f16, 4, 4, float, 4)
  HPK_HYGON(__builtin_amdgcn_mmac_f32_16x16x16f16(a.native, b.native, c.native))
HPK_MATRIX(mmac_16x16x16_bf16, bf16, 4, 4, float, 4)
  HPK_HYGON(__builtin_amdgcn_mmac_f32_16x16x16bf16(a.native, b.native, c.native))
HPK_MATRIX(mmac_16x16x4_f32, float, 1, 1, float, 4)
  HPK_HYGON(__builtin_amdgcn_mmac_f32_16x16x4f32(a[0], b[0], c.native))
HPK_MATRIX(mmac_16x16x8_f32, float, 2, 2, float, 4)
  HPK_HYGON(__builtin_amdgcn_mmac_f32_16x16x8f32(a.native, b.native, c.native))

// On RDNA 3, lanes l and l + 16 must hold the same A and B.
HPK_MATRIX(wmma_16x16x16_f16, f16, 16, 16, float, 8)
  HPK_RDNA3(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a.native, b.native, c.native))
HPK_MATRIX(wmma_16x16x16_bf16, bf16, 16, 16, float, 8)
  HPK_RDNA3(__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a.native, b.native, c.native))
HPK_MATRIX(wmma_16x16x16_f16_gfx12, f16, 8, 8, float, 8)
  HPK_RDNA4(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a.native, b.native, c.native))
HPK_MATRIX(wmma_16x16x16_bf16_gfx12, bf16, 8, 8, float, 8)
  HPK_RDNA4(__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a.native, b.native, c.native))

HPK_MATRIX(mma_16x8x16_f16, f16, 8, 4, float, 4)
  HPK_SINCE_SM80(ptx::mma_m16n8k16_f16(a.native, b.native, c.native))
HPK_MATRIX(mma_16x8x16_bf16, bf16, 8, 4, float, 4)
  HPK_SINCE_SM80(ptx::mma_m16n8k16_bf16(a.native, b.native, c.native))
HPK_MATRIX(mma_16x8x8_tf32, float, 4, 2, float, 4)
  HPK_SINCE_SM80(ptx::mma_m16n8k8_tf32(ptx::cvt_rna_tf32(a.native), ptx::cvt_rna_tf32(b.native), c.native))
// clang-format on

} // namespace hpk
// NOLINTEND(bugprone-macro-parentheses)

#endif
