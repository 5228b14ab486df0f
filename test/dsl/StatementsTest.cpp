// What array statements, whole arrays, declarations and loops become.
#include "test/dsl/Support.h"

namespace hpk::dsl {
namespace {

std::string program(const std::string &body) {
  return "const W = [1, 2, 1];" + kernel("x: f32[N], z: f32[M], long: f32[N + 1], h: f16[N], out "
                                         "u: f32[N], out a: f32[N, M], out s: f32",
                                         body);
}

void expectChecked(Cases cases) {
  for (auto [source, expected] : cases)
    EXPECT_EQ(checked(program(source)), expected);
}

void expectErrors(Cases cases) {
  for (auto [source, expected] : cases)
    EXPECT_EQ(errors(program(source)), expected);
}

TEST(Statements, FreeNamesOnTheLeftRunOverTheirAxes) {
  expectChecked(
      {{"a[j, i] = x[j] * z[i];", "forall j in 0..N, i in 0..M { a[j, i] = (x[j] * z[i]); }"},
       {"a[i, i] = 1;", "forall i in 0..N { a[i, i] = 1.0f32; }"},
       {"a[0, 1] -= s;", "a[0, 1] += neg(s);"},
       {"u[k] = k;", "forall k in 0..N { u[k] = f32(k); }"},
       {"forall i in 1..N { a[i, j] = 0; }",
        "forall i in 1..N { forall j in 0..M { a[i, j] = 0.0f32; } }"}});
}

TEST(Statements, WholeArraysBecomeForalls) {
  expectChecked(
      {{"u = x - 2 * h;", "forall i in 0..N { u[i] = (x[i] - (2.0f32 * h[i])); }"},
       {"a += 1;", "forall i in 0..N, j in 0..M { a[i, j] += 1.0f32; }"},
       {"s = dot(x, -u);", "s = sum(i in 0..N: (x[i] * neg(u[i])))f32;"},
       {"let t = h;", "var t: f16[N]; forall i in 0..N { t[i] = h[i]; }"},
       {"var t = f32(h);", "var t: f32[N]; forall i in 0..N { t[i] = h[i]; }"},
       {"var t: f32[3] = W / 4;", "var t: f32[3]; forall i in 0..3 { t[i] = (W[i]f32 / 4.0f32); }"},
       {"var t: f32[N] = 0;", "var t: f32[N];"}});
}

TEST(Statements, AReductionThatScalesAnArrayIsComputedOnce) {
  expectChecked({{"u = u / norm(u);",
                  "let value = f32(sqrt(sum(i in 0..N: (f64(u[i]) * f64(u[i]))))); forall "
                  "i in 0..N { u[i] = (u[i] / value); }"}});
}

TEST(Statements, ShapesAreComparedAsFormulas) {
  expectChecked(
      {{"let n = 2 * N - N; var t: f32[n]; swap(t, u);",
        "let n = ((2 * N) - N); var t: f32[n]; swap(t, u);"},
       {"var p: u8[N * M]; var q: u8[M * N]; swap(p, q);",
        "var p: u8[(N * M)]; var q: u8[(M * N)]; swap(p, q);"},
       {"u = z;", "assert (N == M), '`u` has {0} cells, but `z` has {1}'[N, M]; forall i in 0..N { "
                  "u[i] = z[i]; }"},
       {"u[j] = dot(x, z);", "assert (N == M), '`x` has {0} cells, but `z` has {1}'[N, M]; "
                             "forall j in 0..N { u[j] = sum(i in 0..N: (x[i] * z[i]))f32; }"}});
  expectErrors({{"u = long;", "`u` has N cells, but `long` has N+1"},
                {"a = x;", "`a` has 2 axes, but `x` has 1"}});
}

TEST(Statements, ABranchThatBoundSizesRuleOutHasNoFaults) {
  Defines sizes{{"N", "3"}, {"M", "0"}};
  EXPECT_EQ(checked(program("if N == M { u = z; s = N div M; }"), sizes), "");
  EXPECT_EQ(errors(program("u = z;"), sizes), "`u` has 3 cells, but `z` has 0");
}

TEST(Statements, WhatAnArrayIsMadeOfIsFrozenFirst) {
  expectChecked({{"var t: f32[i64(s)] boundary constant(s); s = t[-1];",
                  "let t_extent = i64(s); let t_outside = s; var t: f32[t_extent]; s = t[-1 else "
                  "t_outside];"}});
}

TEST(Statements, BoundariesBelongToNamesAndAxes) {
  expectChecked({{"var t: f32[N, M, 2] boundary (periodic, mirror, none); s = t[-1, -1, 0];",
                  "var t: f32[N, M, 2]; s = t[-1 periodic, -1 mirror, 0];"}});
  expectErrors({{"var t: f32[N] boundary (zero, zero);", "`t` has 1 axis, but 2 boundary rules"},
                {"var t: f32 boundary zero;", "`t` is a scalar, and has no boundary"},
                {"var t: f32[N] boundary zero; let c = t; s = c[-1];",
                 "`c` is read 1 cell before its start"}});
}

TEST(Statements, NamesAreScopedByBlock) {
  expectChecked({{"let t = 1; repeat N { let t = t + 1; s = t; } s = t;",
                  "for step in 0..N { s = 2.0f32; } s = 1.0f32;"}});
  expectErrors({{"let t = 1; let t = 2;", "`t` is declared twice"},
                {"repeat 2 { let t = 1; } s = t;", "unknown name `t`"}});
}

TEST(Statements, OnlyVarsAndOutputsCanBeWritten) {
  expectErrors({{"x[i] = 1;", "cannot assign to `x`: the parameter is read-only"},
                {"N = 1;", "cannot assign to `N`: it is a size"},
                {"W[0] = 1;", "cannot assign to `W`: it is a constant"},
                {"let t = u; t = 0;", "cannot assign to `t`: a `let` never changes"},
                {"for t in 0..2 { t += 1; }", "cannot assign to `t`: it is an index"},
                {"swap(u, x);", "cannot swap `x`: the parameter is read-only"}});
}

TEST(Statements, MisuseIsNamed) {
  expectErrors({{"u = x * x;", "`*` between dense arrays has no meaning"},
                {"u = sqrt(x);", "`x` is a whole array, but one value is needed here"},
                {"s = x;", "`x` is a whole array, but one value is needed here"},
                {"s = norm(s);", "`s` is f32, but `norm` takes whole arrays"},
                {"a[i] = 0;", "`a` has 2 axes, but 1 subscript"},
                {"s[0] = 0;", "`s` is a scalar, and takes no subscripts"},
                {"swap(u, u);", "cannot swap `u` with itself"},
                {"var t: f64[N]; swap(u, t);", "`u` holds f32, but `t` holds f64"},
                {"var t;", "`t` needs a type or a value"},
                {"var t: f32[1, 1, 1, 1, 1, 1, 1];", "an array has at most 6 axes, but this has 7"},
                {"break;", "`break` needs a `for`, `repeat` or `while` around it"},
                {"repeat 2 { forall i in 0..N { break; } }",
                 "`break` cannot be inside a `forall`, which holds only `let`, `if`, `forall` and "
                 "assignments"}});
}

TEST(Statements, EachSlipGivesOneErrorWithASuggestion) {
  std::string text = program("let t = lnog[0]; s = t + lnog[1]; var v: f23; v = sqr(t);");
  EXPECT_EQ(errors(text), "unknown name `lnog`\nunknown type `f23`\nunknown function `sqr`");
  EXPECT_EQ(helps(text), "did you mean `long`?\ndid you mean `f32`?\ndid you mean `sqrt`?");
}

TEST(Statements, ReadingACellJustAssignedInAForallDrawsAWarning) {
  auto warnings = [](const std::string &body) {
    return messages(diagnose(program("forall i in 1..N { " + body + " }")), "warning");
  };
  EXPECT_EQ(warnings("u[i] = 1; a[i, 0] = u[i];"),
            "`u[i]` still has its value from before the `forall`");
  EXPECT_EQ(warnings("u[i] = u[i] + 1; a[i, 0] = u[i - 1];"), "");
  EXPECT_EQ(warnings("if x[i] > 0 { u[i] = 1; } else { a[i, 0] = u[i]; }"), "");
}

} // namespace
} // namespace hpk::dsl
