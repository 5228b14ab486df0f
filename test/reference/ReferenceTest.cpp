// The reference evaluator against answers worked out by hand.
#include "dsl/reference/Reference.h"
#include "dsl/Frontend.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

namespace {

/// The message that ends the run, or "" if it succeeds.
template <typename... Arguments>
std::string run(const std::string &source, Arguments &...arguments) {
  auto checked = hpk::dsl::check("t.hpk", source, {});
  if (!checked.value)
    return checked.diagnostics;
  void *pointers[] = {&arguments...};
  return hpk::dsl::evaluate(*checked.value, pointers).value_or("");
}

using Floats = std::array<float, 4>;

TEST(Reference, ReadsSeeTheValuesFromBeforeTheStatement) {
  Floats u{1, 2, 3, 4};
  int64_t size = 4;
  ASSERT_EQ(run("kernel k(inout u: f32[N] boundary periodic) { u[i] = u[i-1]; }", u, size), "");
  EXPECT_EQ(u, (Floats{4, 1, 2, 3}));
}

TEST(Reference, ZeroesOutParametersAndKeepsCellsThatAreNotWritten) {
  Floats y{9, 9, 9, 9};
  int32_t count = 9;
  ASSERT_EQ(run("kernel k(out y: f32[4], out n: i32) { y[1] = 5; n += 1; }", y, count), "");
  EXPECT_EQ(y, (Floats{0, 5, 0, 0}));
  EXPECT_EQ(count, 1);
}

TEST(Reference, MirrorsWithoutRepeatingTheEdge) {
  Floats u{1, 2, 3, 4}, y{};
  ASSERT_EQ(run("kernel k(u: f32[4] boundary mirror, out y: f32[4]) { y[i] = u[i-8]; }", u, y), "");
  EXPECT_EQ(y, (Floats{3, 2, 1, 2}));
}

TEST(Reference, ComputesInF64AndNarrowsAtStores) {
  float x = 16777216;
  Floats y{};
  ASSERT_EQ(run(R"(kernel k(x: f32, out y: f32[4]) {
                     let wide = x + 1;
                     var stored: f32 = x + 1;
                     y[0] = wide - x;
                     y[1] = stored - x;
                     y[2] = f32(f64(x) + 1) - x;
                   })",
                x, y),
            "");
  EXPECT_EQ(y, (Floats{1, 0, 0, 0}));
}

TEST(Reference, NarrowsASumOfContributionsOnce) {
  uint16_t half = 0x6800; // 2048, where f16 counts in twos.
  uint8_t byte = 200;
  ASSERT_EQ(run(R"(kernel k(inout h: f16[1], inout b: u8[1]) {
                     forall i in 0..4 { h[0] += 1; b[0] += i < 2 ? 100 : -101; }
                   })",
                half, byte),
            "");
  EXPECT_EQ(half, 0x6802);
  EXPECT_EQ(byte, 198);
}

TEST(Reference, WrapsIntegersAndFloorsDivision) {
  int32_t lowest = INT32_MIN, seven = 7;
  std::array<int64_t, 4> y{};
  ASSERT_EQ(run(R"(kernel k(a: i32, b: i32, out y: i64[4]) {
                     y[0] = a - 1; y[1] = a div -1; y[2] = -b div 2; y[3] = b % -2;
                   })",
                lowest, seven, y),
            "");
  EXPECT_EQ(y, (std::array<int64_t, 4>{INT32_MAX, INT32_MIN, -4, -1}));
}

TEST(Reference, FloatDivisionAgreesWithItsRemainder) {
  double one = 1, tenth = 0.1;
  std::array<double, 4> y{};
  ASSERT_EQ(run(R"(kernel k(a: f64, b: f64, out y: f64[4]) {
                     y[0] = a div b; y[1] = -a div b; y[2] = a div (b - b); y[3] = a % b;
                   })",
                one, tenth, y),
            "");
  EXPECT_EQ(y, (std::array<double, 4>{9, -10, HUGE_VAL, 0.09999999999999995}));
}

TEST(Reference, BindingASizeDoesNotChangeAFloatMadeOfIt) {
  const std::pair<std::string, double> cases[] = {
      {"let dx = 3e20 / N; y = 6.67e-11 * 2e30 / (dx * dx);", 6.67e-11 * 2e30 / 2.25e40},
      {"let h = 1e-34; let dx = 1e-9 / N; y[i] = h * h / (1e-30 * dx * dx);", 4e-20},
      {"y = 1e-50 * sum(k in 0..N: 1e50 * (k + 1));", 3},
      {"y[i] = (i + 1) * (N * 1e60 / 1e59);", 20}};
  for (const auto &[body, expected] : cases) {
    std::string source = "kernel k(out y: f32[N]) { " + body + " }";
    std::array<float, 2> bound{}, unbound{};
    int64_t size = 2;
    void *pointers[] = {&bound};
    ASSERT_FALSE(hpk::dsl::evaluate(
        hpk::dsl::check("t.hpk", source, {.defines = {{"N", "2"}}}).value.value(), pointers));
    ASSERT_EQ(run(source, unbound, size), "");
    EXPECT_EQ(unbound, bound) << body;
    EXPECT_FLOAT_EQ(unbound[0], static_cast<float>(expected)) << body;
  }
}

TEST(Reference, WalksARangeThatSpansMoreThanAnI64) {
  int64_t far = INT64_MAX, count = 0;
  ASSERT_EQ(
      run("kernel k(far: i64, out n: i64) { for i in -far..far by far { n += 1; } }", far, count),
      "");
  EXPECT_EQ(count, 2);
}

TEST(Reference, NamesThePlaceAndCauseOfAFault) {
  Floats u{};
  int32_t four = 4, zero = 0;
  const std::string head = "kernel k(inout u: f32[4], n: i32) {\n";
  EXPECT_EQ(run(head + "u[0] = u[n]; }", u, four),
            "t.hpk:2:8: error: `u` is read at index 4 of axis 0, which has 4 cells");
  EXPECT_EQ(run(head + "u[-n] = 0; }", u, four),
            "t.hpk:2:1: error: `u` is written at index -4 of axis 0, which has 4 cells");
  EXPECT_EQ(run(head + "u[0] = 1 div n; }", u, zero), "t.hpk:2:8: error: integer division by zero");
  EXPECT_EQ(run(head + "forall i in 0..4 by n { u[i] = 1; } }", u, zero),
            "t.hpk:2:21: error: the step is 0, but must be positive");
}

TEST(Reference, ReportsAnArrayThatMemoryCannotHold) {
  int64_t cells = int64_t{1} << 50;
  EXPECT_NE(run("kernel k(n: i64) { var v: f32[n]; v[0] = 1; }", cells).find("out of memory"),
            std::string::npos);
}

} // namespace
