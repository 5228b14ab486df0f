// Numbers convert exactly, or say that they cannot.
#include "runtime/files/Numbers.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace hpk::files;

namespace {

bool converts(Element from, Number value, Element to) {
  int64_t cell = 0;
  return !convert(formatOf(from), {&value, 1}, to, &cell);
}

TEST(Numbers, OnlyFloatsMayChangeInAConversion) {
  EXPECT_TRUE(converts(Element::F64, 0.1, Element::F16));
  EXPECT_TRUE(converts(Element::F64, -3.0, Element::I32));
  EXPECT_TRUE(converts(Element::I64, 1 << 24, Element::F32));
  EXPECT_TRUE(converts(Element::I32, 1, Element::Bool));
  EXPECT_FALSE(converts(Element::I64, (1 << 24) + 1, Element::F32));
  EXPECT_FALSE(converts(Element::I64, INT64_MAX, Element::F64));
  EXPECT_FALSE(converts(Element::F64, 0x1p63, Element::I64));
  EXPECT_FALSE(converts(Element::F64, 0.5, Element::I32));
  EXPECT_FALSE(converts(Element::F32, NAN, Element::I32));
  EXPECT_FALSE(converts(Element::I32, 256, Element::U8));
  EXPECT_FALSE(converts(Element::I32, -1, Element::U8));
  EXPECT_FALSE(converts(Element::I32, 2, Element::Bool));
}

TEST(Numbers, SixteenBitFloatsRoundHalfToEven) {
  EXPECT_EQ(narrow(Element::F16, 2049), 2048);
  EXPECT_EQ(narrow(Element::F16, 2051), 2052);
  EXPECT_EQ(narrow(Element::F16, 65520), INFINITY);
  EXPECT_EQ(narrow(Element::BF16, 257), 256);
  EXPECT_EQ(narrow(Element::BF16, 259), 260);
  EXPECT_TRUE(std::isnan(narrow(Element::BF16, NAN)));
}

TEST(Numbers, TextKeepsEveryBit) {
  EXPECT_EQ(parseNumber("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(parseNumber("+1e3"), 1000);
  EXPECT_TRUE(std::signbit(parseNumber("-0").value()));
  EXPECT_EQ(toText(Element::I64, INT64_MIN), "-9223372036854775808");
  EXPECT_EQ(toText(Element::F32, 0.1F), "0.1");
  EXPECT_EQ(toText(Element::F64, 0.1 + 0.2), "0.30000000000000004");
}

TEST(Numbers, PartOfANumberIsNotANumber) {
  for (const char *text : {"", "1,5", "1.5x", "0x10", "+-1", "1.npy", " 1"})
    EXPECT_EQ(parseNumber(text), std::nullopt) << text;
}

} // namespace
