// Short vectors in a lane's registers. A part of <hpk/device.h>, and not for use alone.
#ifndef HPK_DEVICE_VECTOR_H
#define HPK_DEVICE_VECTOR_H

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HPK_EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)

namespace hpk {
namespace detail {

/// How a vector keeps elements of type T, and the type in which it computes with them.
template <class T>
struct Element {
  typedef T Kept;
  typedef T Computed;
};
template <>
struct Element<bf16> {
  typedef short Kept;
  typedef float Computed;
};
template <>
struct Element<f16> {
#if HPK_NATIVE_F16
  typedef _Float16 Kept;
#else
  typedef unsigned short Kept;
#endif
#if HPK_NATIVE_F16 || HPK_NVIDIA
  typedef f16 Computed;
#else
  typedef float Computed;
#endif
};

/// No access is wider than 16 bytes, so none needs more.
template <class T, int N>
struct Alignment {
  enum { bytes = N * sizeof(T) < 16 ? N * sizeof(T) : 16 };
};

#if HPK_NVIDIA
// nvcc has no vector types.
template <class Kept, int N>
struct alignas(Alignment<Kept, N>::bytes) Array {
  Kept at[N];
  HPK_DEVICE Kept &operator[](int i) { return at[i]; }
  HPK_DEVICE Kept operator[](int i) const { return at[i]; }
};
template <class Kept, int N>
using Native = Array<Kept, N>;

/// Applies `pair` to two f16 at a time.
template <int N, class Pair>
HPK_DEVICE Array<unsigned short, N> by_pairs(Array<unsigned short, N> a, Array<unsigned short, N> b,
                                             Array<unsigned short, N> c, Pair pair) {
  unsigned words[3][(N + 1) / 2] = {};
  memcpy(words[0], &a, sizeof a);
  memcpy(words[1], &b, sizeof b);
  memcpy(words[2], &c, sizeof c);
  HPK_EACH(i, (N + 1) / 2) words[0][i] = pair(words[0][i], words[1][i], words[2][i]);
  memcpy(&a, words[0], sizeof a);
  return a;
}

#define HPK_OPERATOR(symbol, instruction)                                                          \
  template <class Kept, int N>                                                                     \
  HPK_DEVICE Array<Kept, N> operator symbol(Array<Kept, N> a, Array<Kept, N> b) {                  \
    HPK_EACH(i, N) a[i] = a[i] symbol b[i];                                                        \
    return a;                                                                                      \
  }                                                                                                \
  template <int N>                                                                                 \
  HPK_DEVICE Array<unsigned short, N> operator symbol(Array<unsigned short, N> a,                  \
                                                      Array<unsigned short, N> b) {                \
    return by_pairs(a, b, b, [](unsigned x, unsigned y, unsigned) {                                \
      asm(instruction " %0, %0, %1;" : "+r"(x) : "r"(y));                                          \
      return x;                                                                                    \
    });                                                                                            \
  }
HPK_OPERATOR(+, "add.f16x2")
HPK_OPERATOR(-, "sub.f16x2")
HPK_OPERATOR(*, "mul.f16x2")
#undef HPK_OPERATOR

template <class Kept, int N>
HPK_DEVICE Array<Kept, N> fused(Array<Kept, N> a, Array<Kept, N> b, Array<Kept, N> c) {
  return a * b + c;
}
template <int N>
HPK_DEVICE Array<unsigned short, N> fused(Array<unsigned short, N> a, Array<unsigned short, N> b,
                                          Array<unsigned short, N> c) {
  return by_pairs(a, b, c, [](unsigned x, unsigned y, unsigned z) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(x) : "r"(y), "r"(z));
    return x;
  });
}
#else
template <class Kept, int N>
using Native = Kept __attribute__((ext_vector_type(N)));

/// HIP contracts this to one instruction.
template <class Vector>
HPK_DEVICE Vector fused(Vector a, Vector b, Vector c) {
  return a * b + c;
}
#endif

} // namespace detail

/// N elements of f16, bf16, float or double, where N is a power of two.
template <class T, int N>
struct vec {
  static_assert(N > 0 && (N & (N - 1)) == 0, "the length must be a power of two");
  typedef typename detail::Element<T>::Kept Kept;

  HPK_DEVICE T operator[](int i) const { return detail::bit_cast<T>(Kept(native[i])); }
  HPK_DEVICE void set(int i, T value) { native[i] = detail::bit_cast<Kept>(value); }

  detail::Native<Kept, N> native;
};

//===--- Building -------------------------------------------------------------------------------===

template <class T, class... Others>
HPK_DEVICE vec<T, 1 + sizeof...(Others)> pack(T first, Others... others) {
  typedef typename detail::Element<T>::Kept Kept;
  return {{detail::bit_cast<Kept>(first), detail::bit_cast<Kept>(T(others))...}};
}

template <int N, class T>
HPK_DEVICE vec<T, N> splat(T value) {
  vec<T, N> all = {};
  HPK_EACH(i, N) all.set(i, value);
  return all;
}

/// `whole`, but with another element at `i`.
template <class T, int N>
HPK_DEVICE vec<T, N> with(vec<T, N> whole, int i, T value) {
  whole.set(i, value);
  return whole;
}

/// `?:` on two variables would choose an address, and so keep both out of registers.
template <class T, int N>
HPK_DEVICE vec<T, N> select(bool condition, vec<T, N> a, vec<T, N> b) {
#if HPK_NVIDIA
  HPK_EACH(i, N) a.native[i] = condition ? +a.native[i] : +b.native[i];
  return a;
#else
  return {condition ? a.native : b.native};
#endif
}

/// The elements at `Places`, which count through `a` and then through `b`.
template <int... Places, class T, int N, int M>
HPK_DEVICE vec<T, sizeof...(Places)> pick(vec<T, N> a, vec<T, M> b) {
  return {{(Places < N ? a.native[Places % N] : b.native[(Places + M * N - N) % M])...}};
}
template <int... Places, class T, int N>
HPK_DEVICE vec<T, sizeof...(Places)> pick(vec<T, N> a) {
  return {{a.native[Places]...}};
}

//===--- Converting and computing ---------------------------------------------------------------===

namespace detail {
HPK_DEVICE float widen(f16 a) { return to_f32(a); }
HPK_DEVICE float widen(bf16 a) { return to_f32(a); }
HPK_DEVICE float widen(float a) { return a; }
HPK_DEVICE double widen(double a) { return a; }

// The second argument only chooses the type. A double reaches two bytes by way of a float.
template <class From>
HPK_DEVICE f16 narrow(From a, f16) {
  return to_f16(float(a));
}
template <class From>
HPK_DEVICE bf16 narrow(From a, bf16) {
  return to_bf16(float(a));
}
template <class From, class To>
HPK_DEVICE To narrow(From a, To) {
  return To(a);
}

template <class T, int N>
HPK_DEVICE vec<T, N> converted(vec<T, N> a, T) {
  return a;
}
template <class From, int N, class To>
HPK_DEVICE vec<To, N> converted(vec<From, N> a, To type) {
  vec<To, N> result = {};
  HPK_EACH(i, N) result.set(i, narrow(widen(a[i]), type));
  return result;
}
#if HPK_NATIVE_F16
template <int N>
HPK_DEVICE vec<float, N> converted(vec<f16, N> a, float) {
  return {__builtin_convertvector(a.native, Native<float, N>)};
}
template <int N>
HPK_DEVICE vec<f16, N> converted(vec<float, N> a, f16) {
  return {__builtin_convertvector(a.native, Native<_Float16, N>)};
}
#endif

template <class T, int N>
using Computed = vec<typename Element<T>::Computed, N>;
template <class T, int N>
HPK_DEVICE auto operand(vec<T, N> a) -> decltype(Computed<T, N>().native) {
  return converted(a, typename Element<T>::Computed()).native;
}
} // namespace detail

template <class To, class From, int N>
HPK_DEVICE vec<To, N> convert(vec<From, N> a) {
  return detail::converted(a, To());
}

// Each result is rounded to T, though a compiler may fuse a product with a sum.
#define HPK_OPERATOR(symbol)                                                                       \
  template <class T, int N>                                                                        \
  HPK_DEVICE vec<T, N> operator symbol(vec<T, N> a, vec<T, N> b) {                                 \
    return convert<T>(detail::Computed<T, N>{detail::operand(a) symbol detail::operand(b)});       \
  }                                                                                                \
  template <class T, int N>                                                                        \
  HPK_DEVICE vec<T, N> &operator symbol## = (vec<T, N> & a, vec<T, N> b) {                         \
    return a = a symbol b;                                                                         \
  }
HPK_OPERATOR(+)
HPK_OPERATOR(-)
HPK_OPERATOR(*)
#undef HPK_OPERATOR

#if defined(__HIP_DEVICE_COMPILE__)
/// LLVM subtracts long vectors of f16 one element at a time, so it is not told of the -1.
template <int N>
HPK_DEVICE vec<f16, N> operator-(vec<f16, N> a, vec<f16, N> b) {
  unsigned bits = 0xbc00bc00;
  asm("" : "+s"(bits));
  detail::Native<_Float16, 2> pair = detail::bit_cast<detail::Native<_Float16, 2>>(bits);
  detail::Native<_Float16, N> minus_one = {};
  HPK_EACH(i, N) minus_one[i] = pair[i % 2];
  return {detail::fused(minus_one, b.native, a.native)};
}
#endif

template <class T, int N>
HPK_DEVICE vec<T, N> operator-(vec<T, N> a) {
  return splat<N>(detail::narrow(-0.0f, T())) - a;
}

template <class T, int N>
HPK_DEVICE vec<T, N> fma(vec<T, N> a, vec<T, N> b, vec<T, N> c) {
  return convert<T>(detail::Computed<T, N>{
      detail::fused(detail::operand(a), detail::operand(b), detail::operand(c))});
}

//===--- Memory ---------------------------------------------------------------------------------===

namespace detail {
template <class T, int N, int Promised>
struct InMemory {
  enum { bytes = Promised > 0 ? Promised : int(Alignment<T, N>::bytes) };
#if HPK_NVIDIA
  // NVIDIA's accesses must be aligned, so nvcc splits this one as far as it has to.
  struct alignas(bytes) Type {
    T at[N];
  };
#else
#ifdef HPK_SIM
  // The instrumentation cannot tell a promise of 8 bytes from one of 16.
  enum { promised = bytes == 8 && N * sizeof(T) > 8 ? 4 : bytes };
#else
  enum { promised = bytes };
#endif
  typedef typename Element<T>::Kept Type
      __attribute__((ext_vector_type(N), aligned(promised), may_alias));
#endif
};
} // namespace detail

/// These move N neighbouring cells, 16 bytes to an instruction. Their address must be a multiple of
/// `Alignment` bytes, or if that is not given, of their size or of 16.
template <int N, int Alignment = 0, class T>
HPK_DEVICE vec<T, N> load(const T *first) {
  typedef typename detail::InMemory<T, N, Alignment>::Type Cells;
#if HPK_NVIDIA
  return detail::bit_cast<vec<T, N>>(*(const Cells *)first);
#else
  return {*(const Cells *)first};
#endif
}
template <int Alignment = 0, class T, int N>
HPK_DEVICE void store(T *first, vec<T, N> values) {
  typedef typename detail::InMemory<T, N, Alignment>::Type Cells;
#if HPK_NVIDIA
  *(Cells *)first = detail::bit_cast<Cells>(values);
#else
  *(Cells *)first = values.native;
#endif
}

} // namespace hpk
// NOLINTEND(bugprone-macro-parentheses)

#endif
