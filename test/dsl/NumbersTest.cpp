// Which type an expression has, and what constants fold to.
#include "test/dsl/Support.h"

#include <cmath>

namespace hpk::dsl {
namespace {

std::string program(const std::string &body) {
  return "const W = [1/2, 1/4]; const E = [1, -1]; const BIG = [1, 5000000000]; const ON = [true, "
         "false];" +
         kernel("h: f16, x: f32, d: f64, c: u8, m: i32, n: i64, p: bool, out f: f32, out g: f64, "
                "out b: u8, out i: i32, out l: i64, out q: bool",
                body);
}

void expectChecked(Cases cases) {
  for (auto [source, expected] : cases)
    EXPECT_EQ(checked(program(source)), expected);
}

TEST(Numbers, MixedTypesWiden) {
  expectChecked({{"g = x + d;", "g = (f64(x) + d);"},
                 {"g = x * n;", "g = f64((x * f32(n)));"},
                 {"l = c + m + n;", "l = (i64((c + m)) + n);"},
                 {"f = h + x;", "f = (h + x);"},
                 {"q = p == (m < x);", "q = (p == (f32(m) < x));"}});
}

TEST(Numbers, LiteralsTablesAndFloatsOfIntegersTakeTheTypeThatTheyMeet) {
  expectChecked(
      {{"f = x * 0.5;", "f = (x * 0.5f32);"},
       {"i = m + 1;", "i = (m + 1i32);"},
       {"f = W[n] * x;", "f = (W[n]f32 * x);"},
       {"i = E[n] * m;", "i = (E[n]i32 * m);"},
       {"f = x * sum(k in 0..n: x * (k / m));",
        "f = (x * sum(k in 0..n: (x * (f32(k) / f32(m))))f32);"},
       {"f = x * (p ? 1 : 0.5);", "f = (x * select(p, 1.0f32, 0.5f32));"},
       {"f = sum(k in 0..n: W[k] / 3 * x);", "f = sum(k in 0..n: ((W[k]f32 / 3.0f32) * x))f32;"},
       {"f = x * (E[n] div 2);", "f = (x * f32((E[n] div 2)));"},
       {"let w = 1/4; f = w * x; g = w * d;", "f = (0.25f32 * x); g = (0.25 * d);"},
       {"let w = 1 / n; f = w * x;", "let w = (1.0 / f64(n)); f = (f32(w) * x);"},
       {"q = ON[n];", "q = ON[n];"}});
}

TEST(Numbers, FloatsThatDoNotVaryAreComputedInF64AndNarrowedOnce) {
  expectChecked(
      {{"f = x + m / n;", "f = (x + f32((f64(m) / f64(n))));"},
       {"let w = 1 / n; f = w * w * x;", "let w = (1.0 / f64(n)); f = (f32((w * w)) * x);"},
       {"f = sum(k in 0..n: W[k]);", "f = f32(sum(k in 0..n: W[k]));"},
       {"f = sum(k in 0..2: W[k] * (1 / n) * x);",
        "f = sum(k in 0..2: ((W[k]f32 * f32((1.0 / f64(n)))) * x))f32;"}});
  EXPECT_NE(checked(program("for t in 0..n { let j = t + 1; f = x * (j / n); }"))
                .find("(f32(j) / f32(n))"),
            std::string::npos);
}

TEST(Numbers, WhatMeetsNoTypeIsF64OrI64) {
  expectChecked({{"var a = 1; var e = 0.5; var s = c; var t = h;",
                  "var a: i64; a = 1; var e: f64; e = 0.5; var s: i32; s = c; var t: f32; t = h;"},
                 {"l = i64(n / 3);", "l = i64((f64(n) / 3.0));"}});
}

TEST(Numbers, ALiteralBeyondI32NeverWrapsByItself) {
  expectChecked({{"l = m + 3000000000;", "l = (i64(m) + 3000000000);"},
                 {"l = m * BIG[n];", "l = (i64(m) * BIG[n]);"},
                 {"l = m * BIG[0];", "l = i64((m * 1i32));"},
                 {"i = i32(4294967297);", "i = 1i32;"}});
  EXPECT_EQ(errors(program("i = 3000000000;")), "`3000000000` needs an i64, but `i` holds i32");
}

TEST(Numbers, StoresIntoU8Saturate) {
  expectChecked({{"b = n;", "b = u8(n);"},
                 {"b = m;", "b = m;"},
                 {"b = 4294967296;", "b = 255i32;"},
                 {"b -= 1;", "b += -1i32;"},
                 {"b += 4294967296;", "b += 1073741824i32;"}});
}

TEST(Numbers, FloatsAndBoolsNeedACastToBecomeIntegers) {
  for (auto [source, expected] :
       Cases{{"i = 4 / 2;", "`4 / 2` is a float, but `i` holds i32"},
             {"b = round(x);", "`round(x)` is f32, but `b` holds u8"},
             {"f = p;", "`p` is bool, but `f` holds f32"},
             {"q = 1;", "`1` is an integer, but `q` holds bool"},
             {"q += p;", "cannot add to `q`, which holds bool"},
             {"i = 1 + p;", "`p` is bool, but a number is needed here"},
             {"q = 0 < m < 9;", "`0 < m` is bool, but a number is needed here"},
             {"if m {}", "`m` is i32, but a condition is a bool"},
             {"f = p ? 1 : p;", "`p` is bool, but `1` is an integer"},
             {"f = W[n / 2];", "`n / 2` is a float, but an index is an integer"},
             {"f = pow(x);", "`pow` takes 2 arguments, but has 1"}})
    EXPECT_EQ(errors(program(source)), expected);
}

Constant constantOf(const std::string &expr, const std::string &type) {
  Diagnosed<Program> result = check("t.hpk", kernel("out y: " + type, "y = " + expr + ";"), {});
  return std::get<Constant>(std::get<Assign>(result.value.value().body.at(0).node).value->node);
}

TEST(Numbers, IntegerConstantsFoldAsTheyWouldRun) {
  const std::pair<const char *, int64_t> cases[] = {
      {"-7 div 2", -4},
      {"7 div -2", -4},
      {"-7 % 2", 1},
      {"7 % -2", -1},
      {"9223372036854775807 + 1", INT64_MIN},
      {"-9223372036854775808 div -1", INT64_MIN},
      {"i32(2147483647) + 1", INT32_MIN},
      {"i32(-2.9)", -2},
      {"i32(1e30)", INT32_MAX},
      {"i64(-inf)", INT64_MIN},
      {"i32(inf - inf)", 0},
      {"u8(-3)", 0},
      {"i64(bool(0.1))", 1},
      {"clamp(7, 1, 5)", 5},
      {"min(3, 1, 2)", 1},
      {"abs(-3)", 3},
      {"floor(3)", 3},
      {"sum(k in 1..11 by 3: k)", 22},
      {"sum(k in 3..0: k)", 0},
      {"i64(isnan(max(1, 0/0)) && isnan(min(0/0, 1)))", 1}};
  for (auto [source, expected] : cases)
    EXPECT_EQ(std::get<int64_t>(constantOf(source, "i64").value), expected) << source;
}

TEST(Numbers, FloatConstantsFoldInF64AndRoundOnce) {
  const std::pair<const char *, double> cases[] = {{"8/5", 1.6},
                                                   {"round(2.5)", 2},
                                                   {"round(3.5)", 4},
                                                   {"-7.5 % 2", 0.5},
                                                   {"-7.5 div 2", -4},
                                                   {"1 div 0.1", 9},
                                                   {"-1 div 0.1", -10},
                                                   {"1.0 div 0", HUGE_VAL},
                                                   {"f32(0.1)", 0.1F},
                                                   {"f32(16777216) + 1", 16777216},
                                                   {"f32(16777216.0 + 1 - 16777216)", 1},
                                                   {"f16(2049)", 2048},
                                                   {"f16(2051)", 2052},
                                                   {"f16(65519)", 65504},
                                                   {"f16(65520)", HUGE_VAL},
                                                   {"f16(4e-8)", 0x1p-24},
                                                   {"bf16(257)", 256},
                                                   {"max(k in 0..0: 1.0)", -HUGE_VAL}};
  for (auto [source, expected] : cases)
    EXPECT_EQ(std::get<double>(constantOf(source, "f64").value), expected) << source;
}

TEST(Numbers, ConstantsComeInAnyOrderAndMayReduceTables) {
  EXPECT_EQ(checked(kernel("out y: f64", "y = A;") +
                    "const A = twice(S); const S = sum(i in 0..2, j in 0..2: W[i, j]);"
                    "const W = [[1, 2], [3, 4],]; fn twice(x) = 2 * x;"),
            "y = 20.0;");
}

TEST(Numbers, OnlyTablesThatAreIndexedAtRunTimeAreKept) {
  Program kept = check("t.hpk", program("f = W[n] * E[0];"), {}).value.value();
  ASSERT_EQ(kept.tables.size(), 1U);
  EXPECT_EQ(std::get<std::vector<double>>(kept.tables[0]->values), (std::vector{0.5, 0.25}));
}

TEST(Numbers, BadConstantsAreRefusedEvenIfUnused) {
  for (auto [source, expected] :
       Cases{{"const A = [[1], [2, 3]];", "expected a row of 1 entry here, like the table's first"},
             {"const A = [1, [2]];", "expected a number here, as in the table's first row"},
             {"const A = [1, true];", "a table holds either numbers or bools, not both"},
             {"const A = [[[[[[[1]]]]]]];", "an array has at most 6 axes, but this has 7"},
             {"const A = [1]; const B = A[1];", "`A` is read 1 cell past its end"},
             {"const A = A + 1;", "`A` is defined in terms of itself"},
             {"const A = 1 div 0;", "integer division by zero"}})
    EXPECT_EQ(errors(source + kernel("", "")), expected);
}

} // namespace
} // namespace hpk::dsl
