// Sine, cosine and tangent of a float, in registers alone. A part of <hpk/device.h>, for NVIDIA.
//
// CUDA's own keep an array on the stack to reduce huge angles, which gives scratch memory to every
// kernel that calls them. These are within 2 units in the last place, and the tangent within 4.
#ifndef HPK_DEVICE_TRIG_H
#define HPK_DEVICE_TRIG_H

namespace hpk {
namespace trig {

/// The angle `quarters` * pi / 2 + `rest`, up to whole turns. `rest` is at most about pi / 4.
struct Angle {
  int quarters;
  float rest;
};

/// Payne and Hanek's method. Of the bits of 2 / pi, the higher ones add only whole turns to the
/// product with `size`, and the lower ones too little to matter, so 96 suffice.
HPK_ANYWHERE Angle reduce_huge(float size) {
  typedef unsigned long long Word;
  // 2 / pi, with 32 zeros in front.
  Word a = 0x00000000a2f9836eu, b = 0x4e441529fc2757d1u, c = 0xf534ddc0db629599u,
       d = 0x3c439041fe5163abu;
  int exponent;
  Word digits = unsigned(::frexpf(size, &exponent) * 16777216.0f);
  int skipped = exponent + 6;
  for (; skipped >= 64; skipped -= 64) {
    a = b;
    b = c;
    c = d;
  }
  Word high = a << skipped | b >> 1 >> (63 - skipped);
  Word low = (b << skipped | c >> 1 >> (63 - skipped)) >> 32;
  // In quarter turns, with 62 bits after the point.
  Word product = digits * high + (digits * low >> 32);
  double rest = double((long long)(product << 2)) * (1.5707963267948966 / 18446744073709551616.0);
  return {int((product + (Word(1) << 61)) >> 62), float(rest)};
}

HPK_ANYWHERE Angle reduce(float size) {
  if (size < 32768.0f) {
    // Cody and Waite's method, with pi / 2 as the sum of three floats.
    float quarters = ::rintf(size * 0.636619772f);
    float rest = ::fmaf(-quarters, 1.57079637f, size);
    rest = ::fmaf(-quarters, -4.37113883e-08f, rest);
    return {int(quarters), ::fmaf(-quarters, -1.71512451e-15f, rest)};
  }
  float zero_or_nan = size * 0.0f;
  return zero_or_nan == 0 ? reduce_huge(size) : Angle{0, zero_or_nan};
}

/// By Taylor's series.
HPK_ANYWHERE float sine(int quarters, float rest) {
  float s = rest * rest;
  float odd = -1.0f / 6 + s * (1.0f / 120 + s * (-1.0f / 5040 + s * (1.0f / 362880)));
  float even = 1.0f / 24 + s * (-1.0f / 720 + s * (1.0f / 40320 + s * (-1.0f / 3628800)));
  float value =
      quarters & 1 ? ::fmaf(s, ::fmaf(s, even, -0.5f), 1.0f) : ::fmaf(rest * s, odd, rest);
  return quarters & 2 ? -value : value;
}

HPK_ANYWHERE float sin(float a) {
  Angle angle = reduce(::fabsf(a));
  return ::copysignf(1.0f, a) * sine(angle.quarters, angle.rest);
}
HPK_ANYWHERE float cos(float a) {
  Angle angle = reduce(::fabsf(a));
  return sine(angle.quarters + 1, angle.rest);
}
HPK_ANYWHERE float tan(float a) { return sin(a) / cos(a); }

} // namespace trig
} // namespace hpk

#endif
