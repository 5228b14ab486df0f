// The device header's functions against their definitions in mathematics.
#include <hpk/device.h>

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

// Only NVIDIA gets this part by itself.
#include <hpk/device/trig.h>

namespace {

template <class T>
constexpr T lowest = std::numeric_limits<T>::lowest();
template <class T>
constexpr T highest = std::numeric_limits<T>::max();

/// Every finite value of a 16-bit format, both its neighbouring floats' rounding, and the ties.
template <class Narrow>
void checkFormat(Narrow (*narrow)(float), int fractionBits) {
  const int one = 1 << fractionBits, infinite = 0x8000 - one, bias = infinite / one / 2;
  auto valueOf = [&](int bits) {
    int exponent = bits / one, significand = bits % one + (exponent ? one : 0);
    return std::ldexp(double(significand), std::max(exponent, 1) - bias - fractionBits);
  };
  auto widen = [](int bits) { return hpk::to_f32(Narrow{static_cast<unsigned short>(bits)}); };
  for (int signBit : {0, 0x8000}) {
    double sign = signBit ? -1 : 1;
    for (int bits = 0; bits < infinite; ++bits) {
      auto value = float(sign * valueOf(bits));
      auto tie = float(sign * (valueOf(bits) + valueOf(bits + 1)) / 2);
      ASSERT_EQ(widen(signBit | bits), value);
      ASSERT_EQ(narrow(widen(signBit | bits)).bits, signBit | bits);
      ASSERT_EQ(narrow(std::nextafter(tie, 0.0F)).bits, signBit | bits);
      ASSERT_EQ(narrow(tie).bits, signBit | (bits + bits % 2));
      ASSERT_EQ(narrow(std::nextafter(tie, 2 * tie)).bits, signBit | (bits + 1));
    }
    EXPECT_EQ(widen(signBit | infinite), sign * INFINITY);
    EXPECT_EQ(narrow(sign * INFINITY).bits, signBit | infinite);
    EXPECT_EQ(narrow(sign * highest<float>).bits, signBit | infinite);
    EXPECT_TRUE(std::isnan(widen(signBit | infinite | 1)));
  }
  // Cutting off or rounding the low bits would make an infinity or a zero of these.
  for (unsigned nan : {0x7f800001U, 0x7fffffffU, 0xffffffffU})
    EXPECT_TRUE(std::isnan(hpk::to_f32(narrow(std::bit_cast<float>(nan)))));
}

TEST(TwoByteFloats, F16RoundsToNearestEven) { checkFormat(hpk::to_f16, 10); }
TEST(TwoByteFloats, Bf16RoundsToNearestEven) { checkFormat(hpk::to_bf16, 7); }

template <class T>
struct Floats : testing::Test {};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Floats, FloatTypes);

TYPED_TEST(Floats, HaveKnownValues) {
  using T = TypeParam;
  using namespace std::numbers;
  const std::pair<T, double> cases[] = {{hpk::sqrt(T(2)), sqrt2},
                                        {hpk::exp(T(1)), e},
                                        {hpk::log(T(2)), ln2},
                                        {hpk::pow(T(3), T(0.5)), sqrt3},
                                        {hpk::sin(T(pi / 6)), 0.5},
                                        {hpk::cos(T(pi / 6)), sqrt3 / 2},
                                        {hpk::tan(T(pi / 6)), inv_sqrt3},
                                        {hpk::tanh(T(ln2)), 0.6},
                                        {hpk::atan2(T(1), T(-1)), 0.75 * pi},
                                        {hpk::erf(T(1)), 0.8427007929497149}};
  for (auto [value, expected] : cases)
    EXPECT_NEAR(value, expected, 2 * expected * std::numeric_limits<T>::epsilon());
  EXPECT_EQ(hpk::copysign(T(2), T(-0.0)), -2);
  EXPECT_FALSE(std::signbit(hpk::abs(T(-0.0))));
  EXPECT_EQ(hpk::infinity<T>(), INFINITY);
}

/// Against the C library's doubles, whose own error is negligible here.
void checkTrig(float angle) {
  auto unitsOff = [](float value, double truth) {
    return std::abs(value - truth) / std::ldexp(1.0, std::max(std::ilogb(truth), -126) - 23);
  };
  ASSERT_LE(unitsOff(hpk::trig::sin(angle), std::sin(double(angle))), 2) << angle;
  ASSERT_LE(unitsOff(hpk::trig::cos(angle), std::cos(double(angle))), 2) << angle;
  ASSERT_LE(unitsOff(hpk::trig::tan(angle), std::tan(double(angle))), 4) << angle;
}

TEST(Trig, IsAccurateAtEveryMagnitude) {
  for (unsigned bits = 1; bits < 0x7f800000U && !HasFailure(); bits += 9973)
    checkTrig(std::bit_cast<float>(bits | bits << 31));
}

TEST(Trig, IsAccurateNearMultiplesOfARightAngle) {
  for (int quarters = 1; quarters < 50000 && !HasFailure(); ++quarters)
    checkTrig(float(quarters * std::numbers::pi / 2));
  // Of all floats, this one is the nearest to such a multiple.
  checkTrig(std::ldexp(16367173.0F, 72));
  checkTrig(highest<float>);
}

TEST(Trig, KeepsTheSignOfZeroAndMakesNanOfInfinity) {
  EXPECT_TRUE(std::signbit(hpk::trig::sin(-0.0F)));
  EXPECT_EQ(hpk::trig::cos(0), 1);
  for (float angle : {INFINITY, -INFINITY, NAN})
    EXPECT_TRUE(std::isnan(hpk::trig::sin(angle)) && std::isnan(hpk::trig::cos(angle)));
}

TYPED_TEST(Floats, Round) {
  using T = TypeParam;
  EXPECT_EQ(hpk::floor(T(-1.5)), -2);
  EXPECT_EQ(hpk::ceil(T(-1.5)), -1);
  EXPECT_EQ(hpk::round(T(2.5)), 2);
  EXPECT_EQ(hpk::round(T(-3.5)), -4);
  EXPECT_EQ(hpk::fmod(T(-7.5), T(2)), -1.5);
  EXPECT_EQ(hpk::floor_div(T(-7.5), T(2)), -4);
  EXPECT_EQ(hpk::floor_mod(T(-7.5), T(2)), 0.5);
  EXPECT_EQ(hpk::floor_mod(T(7.5), T(-2)), -0.5);
  EXPECT_EQ(hpk::floor_mod(T(-6), T(2)), 0);
}

TYPED_TEST(Floats, MinAndMaxPassNanOn) {
  TypeParam one = 1, two = 2, nan = hpk::nan<TypeParam>();
  EXPECT_EQ(hpk::min(two, one), 1);
  EXPECT_EQ(hpk::max(two, one), 2);
  for (auto value :
       {hpk::min(one, nan), hpk::min(nan, one), hpk::max(one, nan), hpk::max(nan, one)})
    EXPECT_TRUE(std::isnan(value) && hpk::isnan(value));
}

TYPED_TEST(Floats, Saturate) {
  using T = TypeParam;
  EXPECT_EQ(hpk::saturate<int32_t>(T(-2.9)), -2);
  EXPECT_EQ(hpk::saturate<int32_t>(T(0x1p31 - 128)), highest<int32_t> - 127);
  EXPECT_EQ(hpk::saturate<int32_t>(T(0x1p31)), highest<int32_t>);
  EXPECT_EQ(hpk::saturate<int32_t>(T(-0x1p32)), lowest<int32_t>);
  EXPECT_EQ(hpk::saturate<int64_t>(T(0x1p62)), int64_t(1) << 62);
  EXPECT_EQ(hpk::saturate<int64_t>(T(0x1p63)), highest<int64_t>);
  EXPECT_EQ(hpk::saturate<int64_t>(T(-INFINITY)), lowest<int64_t>);
  EXPECT_EQ(hpk::saturate<int64_t>(T(NAN)), 0);
}

template <class T>
struct Integers : testing::Test {};
using IntegerTypes = testing::Types<int32_t, int64_t>;
TYPED_TEST_SUITE(Integers, IntegerTypes);

TYPED_TEST(Integers, DivisionFloors) {
  using T = TypeParam;
  const std::vector<T> values{lowest<T>, lowest<T> + 1, -7, -6, -2, -1, 0, 1, 2, 6, 7, highest<T>};
  for (T a : values)
    for (T b : values) {
      if (b == 0 || (a == lowest<T> && b == -1))
        continue;
      T quotient = hpk::floor_div(a, b), rest = hpk::floor_mod(a, b);
      EXPECT_TRUE(__int128_t(quotient) * b + rest == a) << a << " / " << b;
      EXPECT_TRUE(b > 0 ? rest >= 0 && rest < b : rest <= 0 && rest > b) << a << " % " << b;
    }
}

TYPED_TEST(Integers, Wrap) {
  using T = TypeParam;
  EXPECT_EQ(hpk::floor_div<T>(lowest<T>, -1), lowest<T>);
  EXPECT_EQ(hpk::floor_mod<T>(lowest<T>, -1), 0);
  EXPECT_EQ(hpk::abs(lowest<T>), lowest<T>);
  EXPECT_EQ(hpk::abs(T(-3)), 3);
  EXPECT_EQ(hpk::wrapping_add<T>(highest<T>, 1), lowest<T>);
  EXPECT_EQ(hpk::wrapping_sub<T>(lowest<T>, 1), highest<T>);
  EXPECT_EQ(hpk::wrapping_mul<T>(highest<T>, 2), -2);
}

/// The cells that indices -9 to 12 land on, as letters.
std::string unfold(int64_t (*rule)(int64_t, int64_t), int64_t n) {
  std::string cells;
  for (int64_t i = -9; i <= 12; ++i)
    cells += char('a' + rule(i, n));
  return cells;
}

TEST(Boundaries, ContinueAnAxis) {
  EXPECT_EQ(unfold(hpk::clamp, 4), "aaaaaaaaaabcdddddddddd");
  EXPECT_EQ(unfold(hpk::periodic, 4), "dabcdabcdabcdabcdabcda");
  EXPECT_EQ(unfold(hpk::mirror, 4), "dcbabcdcbabcdcbabcdcba");
  EXPECT_EQ(unfold(hpk::mirror, 2), "bababababababababababa");
  for (auto rule : {hpk::clamp, hpk::periodic, hpk::mirror})
    EXPECT_EQ(unfold(rule, 1), std::string(22, 'a'));
}

TEST(Boundaries, HoldForAnyIndex) {
  // 2^63 is 8 modulo 10.
  EXPECT_EQ(hpk::periodic(highest<int64_t>, 10), 7);
  EXPECT_EQ(hpk::periodic(lowest<int64_t>, 10), 2);
  EXPECT_EQ(hpk::mirror(highest<int64_t>, 6), 3);
  EXPECT_EQ(hpk::mirror(lowest<int64_t>, 6), 2);
  EXPECT_TRUE(hpk::inside(0, 4) && hpk::inside(3, 4));
  EXPECT_FALSE(hpk::inside(-1, 4) || hpk::inside(4, 4) || hpk::inside(lowest<int64_t>, 4));
}

} // namespace
