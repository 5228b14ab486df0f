// What generated kernels call, and the only place where AMD, NVIDIA and `sim` differ.
//
// Teams, short vectors and matrix instructions are in <hpk/device/...>, which this includes.
//
// Stored libraries are compiled against the runtime's copy, so names and meanings are only ever
// added, with a higher HPK_CALL_VERSION.
//
// It is C++11, and serves clang in HIP mode, hipRTC, nvcc and NVRTC. Two macros choose other ways:
//   HPK_FREESTANDING  device code for AMD, without the HIP headers (clang -nogpuinc)
//   HPK_SIM           the same code as plain C++, with the AMD builtins supplied by `sim`
// HPK_HOST_CODE tells whether the host's part of a file is compiled too.
#ifndef HPK_DEVICE_H
#define HPK_DEVICE_H

// NOLINTBEGIN(clang-diagnostic-reserved-*, bugprone-macro-parentheses)

#if defined(__HIPCC_RTC__) || defined(__CUDACC_RTC__) || defined(HPK_FREESTANDING) ||              \
    defined(HPK_SIM_MODULE)
#define HPK_HOST_CODE 0
typedef unsigned char uint8_t;
typedef int int32_t;
typedef long long int64_t;
#else
#define HPK_HOST_CODE 1
#include <stdint.h>
#endif

#if defined(__CUDACC__) && !defined(__HIP__)
#define HPK_NVIDIA 1
#else
#define HPK_NVIDIA 0
#endif

#if defined(HPK_SIM)
#include <hpk/sim/builtins.h>
#elif defined(HPK_FREESTANDING)
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#elif HPK_HOST_CODE && !HPK_NVIDIA
// Headers before ROCm 7 need a macro that recent releases of clang no longer define.
#if !defined(__AMDGCN_WAVEFRONT_SIZE) && defined(__HIP_DEVICE_COMPILE__) && !defined(__GFX9__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#elif !defined(__AMDGCN_WAVEFRONT_SIZE)
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#include <hip/hip_runtime.h>
#endif

#if HPK_NVIDIA
#define HPK_DEVICE __device__ __forceinline__
#else
#define HPK_DEVICE __device__ inline __attribute__((always_inline))
#endif
#if HPK_HOST_CODE
#define HPK_ANYWHERE __host__ HPK_DEVICE
#else
#define HPK_ANYWHERE HPK_DEVICE
#endif

// On a kernel: use few enough registers that this many waves fit a SIMD.
#if defined(__HIP__)
#define HPK_WAVES_PER_SIMD(waves) __attribute__((amdgpu_waves_per_eu(waves)))
#else
#define HPK_WAVES_PER_SIMD(waves)
#endif

// Before the kernels: a product fuses with a sum only in one expression, so that its rounding does
// not depend on the code around it. `sim` never fuses, and NVIDIA's compiler has no such pragma.
#if !defined(__clang__) || HPK_NVIDIA
#define HPK_FUSE_AS_WRITTEN
#elif defined(HPK_SIM)
#define HPK_FUSE_AS_WRITTEN _Pragma("clang fp contract(off)")
#else
#define HPK_FUSE_AS_WRITTEN _Pragma("clang fp contract(on)")
#endif

// Around the kernels: on the host they are not exported, lest those of another library replace
// them.
#if HPK_HOST_CODE && !defined(__HIP_DEVICE_COMPILE__) && !defined(__CUDA_ARCH__)
#define HPK_BEGIN_KERNELS _Pragma("GCC visibility push(hidden)")
#define HPK_END_KERNELS _Pragma("GCC visibility pop")
#else
#define HPK_BEGIN_KERNELS
#define HPK_END_KERNELS
#endif

// What the HIP headers would have supplied.
#if defined(HPK_FREESTANDING) || defined(HPK_SIM)
#define HPK_HAS_VENDOR_HEADERS 0
struct hpk_axes {
  unsigned x, y, z;
};
#define HPK_AXES(builtin) (hpk_axes{builtin##_x(), builtin##_y(), builtin##_z()})
#define threadIdx HPK_AXES(__builtin_amdgcn_workitem_id)
#define blockIdx HPK_AXES(__builtin_amdgcn_workgroup_id)
#define blockDim HPK_AXES(__builtin_amdgcn_workgroup_size)
#define gridDim (hpk_workgroups())
HPK_DEVICE hpk_axes hpk_workgroups() {
  hpk_axes all = HPK_AXES(__builtin_amdgcn_grid_size), each = blockDim;
  return {all.x / each.x, all.y / each.y, all.z / each.z};
}
#else
#define HPK_HAS_VENDOR_HEADERS 1
#endif

// The barrier in the headers of ROCm 5 calls a function that newer device libraries lack.
#if !HPK_HAS_VENDOR_HEADERS ||                                                                     \
    (HPK_HOST_CODE && defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR < 6)
#define __syncthreads hpk_barrier
HPK_DEVICE void hpk_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#endif

#if HPK_NVIDIA
#include <hpk/device/trig.h>
#endif

struct hpk_fault;

namespace hpk {
namespace detail {

typedef unsigned long long Wrapping;

template <class To, class From>
HPK_ANYWHERE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From), "the types differ in size");
  To to;
#if HPK_NVIDIA
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

} // namespace detail

//===--- Floats ---------------------------------------------------------------------------------===

// Without the vendor's headers, a function is an LLVM builtin where the back end expands that
// accurately, and else comes from the ROCm device library (OCML).
#if HPK_HAS_VENDOR_HEADERS
#define HPK_LLVM(T, name, c, ocml, parameters, arguments)                                          \
  HPK_ANYWHERE T name parameters { return ::c arguments; }
#define HPK_OCML HPK_LLVM
#else
#define HPK_LLVM(T, name, c, ocml, parameters, arguments)                                          \
  HPK_ANYWHERE T name parameters { return __builtin_##c arguments; }
#ifdef HPK_SIM
// Not a builtin: LLVM would fold that on constants, to other bits than the C library's.
#define HPK_OCML(T, name, c, ocml, parameters, arguments)                                          \
  __attribute__((const)) T library_##c parameters __asm__(#c);                                     \
  HPK_ANYWHERE T name parameters { return library_##c arguments; }
#else
#define HPK_OCML(T, name, c, ocml, parameters, arguments)                                          \
  extern "C" __device__ __attribute__((const)) T __ocml_##ocml parameters;                         \
  HPK_ANYWHERE T name parameters { return __ocml_##ocml arguments; }
#endif
#endif
#if HPK_NVIDIA
#define HPK_TRIG(T, name, c, ocml, parameters, arguments) using trig::name;
#else
#define HPK_TRIG HPK_OCML
#endif
#define HPK_UNARY(name, c, for_float, for_double)                                                  \
  for_float(float, name, c##f, c##_f32, (float a), (a))                                            \
      for_double(double, name, c, c##_f64, (double a), (a))
#define HPK_BINARY(name, for_both)                                                                 \
  for_both(float, name, name##f, name##_f32, (float a, float b), (a, b))                           \
      for_both(double, name, name, name##_f64, (double a, double b), (a, b))

HPK_UNARY(abs, fabs, HPK_LLVM, HPK_LLVM)
HPK_UNARY(floor, floor, HPK_LLVM, HPK_LLVM)
HPK_UNARY(ceil, ceil, HPK_LLVM, HPK_LLVM)
HPK_UNARY(round, rint, HPK_LLVM, HPK_LLVM)
HPK_UNARY(sqrt, sqrt, HPK_LLVM, HPK_LLVM)
#ifdef HPK_SIM
HPK_UNARY(exp, exp, HPK_OCML, HPK_OCML)
HPK_UNARY(log, log, HPK_OCML, HPK_OCML)
#else
HPK_UNARY(exp, exp, HPK_LLVM, HPK_OCML)
HPK_UNARY(log, log, HPK_LLVM, HPK_OCML)
#endif
HPK_UNARY(sin, sin, HPK_TRIG, HPK_OCML)
HPK_UNARY(cos, cos, HPK_TRIG, HPK_OCML)
HPK_UNARY(tan, tan, HPK_TRIG, HPK_OCML)
HPK_UNARY(tanh, tanh, HPK_OCML, HPK_OCML)
HPK_UNARY(erf, erf, HPK_OCML, HPK_OCML)
HPK_BINARY(copysign, HPK_LLVM)
HPK_BINARY(fmod, HPK_LLVM)
HPK_BINARY(pow, HPK_OCML)
HPK_BINARY(atan2, HPK_OCML)

#undef HPK_LLVM
#undef HPK_OCML
#undef HPK_TRIG
#undef HPK_UNARY
#undef HPK_BINARY

HPK_ANYWHERE bool isnan(float a) { return a != a; }
HPK_ANYWHERE bool isnan(double a) { return a != a; }

template <class T>
HPK_ANYWHERE T infinity() {
  return T(detail::bit_cast<float>(0x7f800000u));
}
template <class T>
HPK_ANYWHERE T nan() {
  return T(detail::bit_cast<float>(0x7fc00000u));
}

/// Truncates to int32_t or int64_t, stops at the ends of its range, and takes NaN to 0.
template <class Integer, class Float>
HPK_ANYWHERE Integer saturate(Float a) {
  const detail::Wrapping limit = detail::Wrapping(1) << (8 * sizeof(Integer) - 1);
  if (a >= Float(limit))
    return Integer(limit - 1);
  if (a <= -Float(limit))
    return Integer(limit);
  return isnan(a) ? 0 : Integer(a);
}

//===--- Two-byte floats, for storage. Narrowing rounds to nearest even. ------------------------===

struct f16 {
  unsigned short bits;
};
struct bf16 {
  unsigned short bits;
};

namespace detail {
/// bits / 2^count, rounded to nearest even.
HPK_ANYWHERE unsigned round_off(unsigned bits, unsigned count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}
} // namespace detail

HPK_ANYWHERE float to_f32(bf16 a) { return detail::bit_cast<float>(unsigned(a.bits) << 16); }
HPK_ANYWHERE bf16 to_bf16(float a) {
  unsigned bits = detail::bit_cast<unsigned>(a);
  // Both are worked out first, or clang would branch.
  unsigned quiet = bits >> 16 | 0x40, rounded = detail::round_off(bits, 16);
  return {(unsigned short)(isnan(a) ? quiet : rounded)};
}

#if defined(__HIP_DEVICE_COMPILE__) || (defined(HPK_SIM_MODULE) && defined(__F16C__))
#define HPK_NATIVE_F16 1
#else
#define HPK_NATIVE_F16 0
#endif

#if HPK_NATIVE_F16
HPK_ANYWHERE float to_f32(f16 a) { return float(detail::bit_cast<_Float16>(a)); }
HPK_ANYWHERE f16 to_f16(float a) { return detail::bit_cast<f16>(_Float16(a)); }
#elif HPK_NVIDIA && defined(__CUDA_ARCH__)
HPK_ANYWHERE float to_f32(f16 a) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a.bits));
  return wide;
}
HPK_ANYWHERE f16 to_f16(float a) {
  f16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(a));
  return narrow;
}
#else
// A host's _Float16 would call helpers that not every link has. The exponents' biases differ by
// 112, and below 2^-14 an f16 is a multiple of 2^-24.
HPK_ANYWHERE float to_f32(f16 a) {
  unsigned size = a.bits & 0x7fffu;
  unsigned bias = size >= 0x7c00 ? 224 : 112;
  float wide = size < 0x400 ? float(size) / 16777216.0f
                            : detail::bit_cast<float>((size << 13) + (bias << 23));
  return a.bits & 0x8000 ? -wide : wide;
}
HPK_ANYWHERE f16 to_f16(float a) {
  unsigned bits = detail::bit_cast<unsigned>(a), narrow;
  if (isnan(a))
    narrow = 0x7e00;
  else if (abs(a) >= 65520.0f)
    narrow = 0x7c00;
  else if (abs(a) < 1.0f / 16384)
    narrow = unsigned(round(abs(a) * 16777216.0f));
  else
    narrow = detail::round_off((bits & 0x7fffffffu) - (112u << 23), 13);
  return {(unsigned short)((bits >> 16 & 0x8000) | narrow)};
}
#endif

//===--- Arithmetic on int32_t and int64_t, and where it says so on floats ----------------------===

template <class T>
HPK_ANYWHERE T wrapping_add(T a, T b) {
  return T(detail::Wrapping(a) + detail::Wrapping(b));
}
template <class T>
HPK_ANYWHERE T wrapping_sub(T a, T b) {
  return T(detail::Wrapping(a) - detail::Wrapping(b));
}
template <class T>
HPK_ANYWHERE T wrapping_mul(T a, T b) {
  return T(detail::Wrapping(a) * detail::Wrapping(b));
}
template <class T>
HPK_ANYWHERE T abs(T a) {
  return a < 0 ? wrapping_sub(T(0), a) : a;
}

/// These two serve floats too, and pass NaN on.
template <class T>
HPK_ANYWHERE T min(T a, T b) {
  return a < b || a != a ? a : b; // NOLINT(misc-redundant-expression)
}
template <class T>
HPK_ANYWHERE T max(T a, T b) {
  return a > b || a != a ? a : b; // NOLINT(misc-redundant-expression)
}

namespace detail {
// The lowest integer over -1 would trap on a CPU.
template <class T>
HPK_ANYWHERE T quotient(T a, T b) {
  return b == -1 ? wrapping_sub(T(0), a) : b == 0 ? a : a / b - T(a % b != 0 && (a < 0) != (b < 0));
}

template <class T>
HPK_ANYWHERE T remainder(T a, T b) {
  return b == -1 || b == 0 ? 0 : a % b;
}
HPK_ANYWHERE float remainder(float a, float b) { return fmod(a, b); }
HPK_ANYWHERE double remainder(double a, double b) { return fmod(a, b); }
} // namespace detail

/// This and floor_div serve floats too. An integer divisor of 0, which the caller reports, counts
/// as 1.

template <class T>
HPK_ANYWHERE T floor_mod(T a, T b) {
  T rest = detail::remainder(a, b);
  if (rest == 0)
    return b < 0 ? -T(0) : T(0);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

namespace detail {
// From the remainder, so that the two agree: 1 div 0.1 is 9, though 1 / 0.1 rounds to 10.
template <class T>
HPK_ANYWHERE T whole_times(T a, T b) {
  T whole = round((a - floor_mod(a, b)) / b);
  return abs(whole) < infinity<T>() ? whole : floor(a / b);
}
HPK_ANYWHERE float quotient(float a, float b) { return whole_times(a, b); }
HPK_ANYWHERE double quotient(double a, double b) { return whole_times(a, b); }
} // namespace detail

template <class T>
HPK_ANYWHERE T floor_div(T a, T b) {
  return detail::quotient(a, b);
}

//===--- Bits -----------------------------------------------------------------------------------===

using detail::bit_cast;

/// Zeros come in from the left.
template <class T>
HPK_ANYWHERE T shift_right(T a, T count) {
  return T((detail::Wrapping(a) & ~detail::Wrapping(0) >> (64 - 8 * sizeof(T))) >> count);
}

#if HPK_NVIDIA
HPK_DEVICE int64_t count_ones(int64_t a) { return __popcll(a); }
HPK_DEVICE int64_t leading_zeros(int64_t a) { return __clzll(a); }
HPK_DEVICE int64_t trailing_zeros(int64_t a) { return __clzll(__brevll(a)); }
#else
HPK_DEVICE int64_t count_ones(int64_t a) { return __builtin_popcountll(a); }
HPK_DEVICE int64_t leading_zeros(int64_t a) { return a ? __builtin_clzll(a) : 64; }
HPK_DEVICE int64_t trailing_zeros(int64_t a) { return a ? __builtin_ctzll(a) : 64; }
#endif

//===--- Addresses ------------------------------------------------------------------------------===

/// `cells[i]`, for a cell that lies in the first 4 GiB.
template <class T>
HPK_ANYWHERE T &at32(T *cells, int64_t i) {
  return *(T *)((const char *)cells + unsigned(i) * unsigned(sizeof(T)));
}

/// Whether a run of `Length` cells may start at `first`.
template <int Length, class T>
HPK_ANYWHERE bool aligned(const T *first) {
  return detail::Wrapping(first) % (Length * sizeof(T)) == 0;
}

//===--- Boundary rules: where index i lands on an axis of n >= 1 cells -------------------------===

namespace detail {
/// floor_mod in a few instructions, for a case that is rare. A GPU has no 64-bit division, and the
/// usual stand-in takes hundreds at every use.
HPK_ANYWHERE int64_t wrap_far(int64_t i, int64_t n) {
  int64_t rest = i < 0 ? ~i : i, multiple = n;
  while (multiple <= rest >> 1)
    multiple <<= 1;
  for (; multiple >= n; multiple >>= 1)
    rest -= rest >= multiple ? multiple : 0;
  return i < 0 ? n - 1 - rest : rest;
}
} // namespace detail

HPK_ANYWHERE bool inside(int64_t i, int64_t n) { return detail::Wrapping(i) < detail::Wrapping(n); }
HPK_ANYWHERE int64_t clamp(int64_t i, int64_t n) { return i < 0 ? 0 : min(i, n - 1); }

HPK_ANYWHERE int64_t periodic(int64_t i, int64_t n) {
  int64_t near = i < 0 ? i + n : i >= n ? i - n : i;
  return __builtin_expect(inside(near, n), 1) ? near : detail::wrap_far(i, n);
}
HPK_ANYWHERE int64_t mirror(int64_t i, int64_t n) {
  int64_t period = 2 * (n - 1);
  int64_t near = i < n ? abs(i) : period - i;
  if (__builtin_expect(inside(near, n), 1))
    return near;
  int64_t phase = detail::wrap_far(i, max<int64_t>(period, 1));
  return phase < n ? phase : period - phase;
}

//===--- Lanes working together -----------------------------------------------------------------===

namespace detail {

/// The layout that <hpk/call.h> gives hpk_fault.
struct FaultRecord {
  int32_t site;
  int64_t first, second;
};

#if HPK_NVIDIA
template <class T>
HPK_DEVICE T add(T *to, T value) {
  return atomicAdd(to, value);
}
HPK_DEVICE int64_t add(int64_t *to, int64_t value) {
  return int64_t(atomicAdd((Wrapping *)to, Wrapping(value)));
}
HPK_DEVICE int32_t raise(int32_t *to, int32_t value) { return atomicMax(to, value); }
HPK_DEVICE int32_t lower(int32_t *to, int32_t value) { return atomicMin(to, value); }
HPK_DEVICE int64_t raise(int64_t *to, long long value) { return atomicMax((long long *)to, value); }
HPK_DEVICE int64_t lower(int64_t *to, long long value) { return atomicMin((long long *)to, value); }
HPK_DEVICE bool claim(int32_t *word, int32_t value) { return atomicCAS(word, 0, value) == 0; }
HPK_DEVICE int32_t load(const int32_t *word) { return *(const volatile int32_t *)word; }
#else
// Before MI300 and RDNA 4, a chip's own float addition does nothing to managed or pinned memory.
// Older compilers avoid it there unasked, with a compare-and-swap loop; newer ones must be told.
template <class T>
HPK_DEVICE T add(T *to, T value) {
#if defined(__HIP_DEVICE_COMPILE__) && __has_cpp_attribute(clang::atomic)
  [[clang::atomic(fine_grained_memory, remote_memory)]]
#endif
  {
    return __hip_atomic_fetch_add(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  }
}
template <class T>
HPK_DEVICE T raise(T *to, T value) {
  return __hip_atomic_fetch_max(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class T>
HPK_DEVICE T lower(T *to, T value) {
  return __hip_atomic_fetch_min(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
HPK_DEVICE bool claim(int32_t *word, int32_t value) {
  int32_t unclaimed = 0;
  return __hip_atomic_compare_exchange_strong(word, &unclaimed, value, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
HPK_DEVICE int32_t load(const int32_t *word) {
  return __hip_atomic_load(word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
#endif

} // namespace detail

/// Relaxed updates of an int32_t or an int64_t, which return its old value. Floats can be added.
template <class T>
HPK_DEVICE T atomic_add(T *to, decltype(T()) value) {
  return detail::add(to, value);
}
template <class T>
HPK_DEVICE T atomic_max(T *to, decltype(T()) value) {
  return detail::raise(to, value);
}
template <class T>
HPK_DEVICE T atomic_min(T *to, decltype(T()) value) {
  return detail::lower(to, value);
}

/// A barrier that orders only accesses to the LDS, so that global loads stay in flight.
HPK_DEVICE void lds_barrier() {
#if defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 20
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
  __syncthreads();
#endif
}

/// The compiler moves no instruction across this.
HPK_DEVICE void schedule_fence() {
#if HPK_NVIDIA
  asm volatile("" ::: "memory");
#elif defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 15
  __builtin_amdgcn_sched_barrier(0);
#endif
}

/// Records a fault of the program, unless one is recorded already. Sites count from 1.
HPK_DEVICE void report(hpk_fault *fault, int32_t site, int64_t first, int64_t second) {
  detail::FaultRecord *record = reinterpret_cast<detail::FaultRecord *>(fault);
  if (detail::claim(&record->site, site)) {
    record->first = first;
    record->second = second;
  }
}

/// May change while a kernel runs, so lanes of one workgroup can get different answers.
HPK_DEVICE bool faulted(const hpk_fault *fault) {
  return detail::load(&reinterpret_cast<const detail::FaultRecord *>(fault)->site) != 0;
}

} // namespace hpk
// NOLINTEND(clang-diagnostic-reserved-*, bugprone-macro-parentheses)

#include <hpk/device/matrix.h>
#include <hpk/device/team.h>

#endif
