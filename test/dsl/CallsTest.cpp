// How `fn`s and kernel calls expand, and how imports bring them in.
#include "test/dsl/Support.h"

#include <filesystem>
#include <fstream>

namespace hpk::dsl {
namespace {

TEST(Fns, TakeArraysTablesAndIndicesAndCaptureNothing) {
  std::string fns = "const W = [1, 2]; fn filter(u, w, i) = sum(k in 0..2: w[k] * u[i + k]);";
  EXPECT_EQ(
      checked(fns +
              kernel("x: f32[N] boundary clamp, out y: f32[N]", "y[j] = filter(2 * x, W, j);")),
      "forall j in 0..N { y[j] = sum(k in 0..2: (W[k]f32 * (2.0f32 * x[(j + k) clamp])))f32; }");

  Program program =
      check("t.hpk", "fn f(x) = sum(k in 0..x: x);" + kernel("out y: i64[N]", "y[k] = f(k);"), {})
          .value.value();
  const auto &forall = std::get<Forall>(program.body[0].node);
  const auto &sum = std::get<Reduction>(std::get<Assign>(forall.body[0].node).value->node);
  EXPECT_EQ(std::get<Use>(sum.body->node).variable, forall.ranges[0].index);
}

TEST(Fns, AnErrorInsideOnePointsAtTheCallToo) {
  EXPECT_EQ(
      diagnose("fn at(u) = u[i];\nkernel k(x: f32[N], out y: f32[N]) {\n  y[i] = at(x);\n}\n"),
      "t.hpk:1:14: error: unknown name `i`\n"
      "  1 | fn at(u) = u[i];\n"
      "    |              ^\n"
      "t.hpk:3:10: note: in this call of `at`\n"
      "  3 |   y[i] = at(x);\n"
      "    |          ^~~~~\n"
      "t.hpk:1:14: help: a `fn` sees only its parameters and the file's names; pass `i` as an "
      "argument\n");
}

TEST(Fns, HideBuiltInsAndAreNotRecursive) {
  EXPECT_EQ(checked("fn abs(x) = 7;" + kernel("out y: i64", "y = abs(abs(1));")), "y = 7;");
  EXPECT_EQ(errors("fn f(x) = g(x); fn g(x) = f(x);" + kernel("", "let y = f(1);")),
            "`f` is defined in terms of itself");
}

std::string calling(const std::string &call) {
  return "kernel shift(a: T[M] boundary periodic, out b: T[M], by_: i32 = 1) { b[i] = a[i + by_]; }"
         "kernel count(out total: i32, inout calls: i32 = 5, step: f16 = 1) { total += calls; }"
         "kernel edges(a: f32[M], b: f32[M + 1]) {}" +
         kernel("x: f32[N], z: f32[P], h: f16[N], inout y: f32[N], out n: i32", call);
}

TEST(Calls, BindSizesAfreshZeroOutputsAndReadUnderTheCalleesRules) {
  EXPECT_EQ(checked(calling("shift(x, y);")),
            "call shift { let M = N; forall i in 0..N { y[i] = 0.0f32; } forall i in 0..N { y[i] = "
            "x[(i + 1) periodic]; } }");
}

TEST(Calls, PassReadOnlyScalarsByValueBeforeOutputsAreZeroed) {
  EXPECT_EQ(
      checked(calling("count(step = n, total = n);")),
      "call count { let step = f16(f32(n)); var calls: i32; calls = 5i32; n = 0i32; n += calls; }");
}

TEST(Calls, CopyAnArrayExpressionForAReadOnlyParameter) {
  EXPECT_EQ(checked(calling("shift(-y, y, 0);"), {{"N", "2"}}),
            "call shift { var a: f32[2]; forall i in 0..2 { a[i] = neg(y[i]); } forall i in 0..2 { "
            "y[i] = 0.0f32; } "
            "forall i in 0..2 { y[i] = a[(i + 0) periodic]; } }");
}

TEST(Calls, CheckAtRunTimeWhatTheyCannotProve) {
  EXPECT_EQ(checked(calling("edges(x, z);")),
            "call edges { let M = N; assert (P == (M + 1)), '`z` has {0} cells, but the parameter "
            "`b` needs {1}'[P, (M + 1)]; }");
  EXPECT_EQ(errors(calling("shift(z, y);"), {{"N", "4"}, {"P", "3"}}),
            "`y` has 4 cells, but `z` makes `M` 3");
}

TEST(Calls, RefuseWrongArguments) {
  for (auto [source, expected] :
       Cases{{"shift(y, y);", "`y` is passed as both `a` and `b`, and the kernel writes `b`"},
             {"count(n, n);",
              "`n` is passed as both `total` and `calls`, and the kernel writes `calls`"},
             {"shift(y, x);", "cannot let `b` write to `x`: the parameter is read-only"},
             {"count(n + 1);", "cannot let `total` write to `n + 1`"},
             {"shift(h, y);", "`y` holds f32, but the parameter `b` holds f16"},
             {"shift(1, y);", "`1` is a scalar, but the parameter `a` has 1 axis"},
             {"shift(x, y, 0.5);", "`0.5` is a float, but `by_` holds i32"},
             {"edges(x, x);", "`x` has N cells, but the parameter `b` needs N+1"},
             {"shift(x);", "this call gives `shift` no `b`"},
             {"shift(x, y, 1, 2);", "`shift` takes 3 arguments, but has 4"},
             {"shift(x, y, a = x);", "`a` is given twice"},
             {"shift(b = y, x);", "an argument without a name cannot follow one with a name"},
             {"shift(x, y, by2 = 1);", "`shift` has no parameter `by2`"},
             {"shfit(x, y);", "unknown kernel `shfit`"},
             {"k(x, z, h, y, n);", "`k` is defined in terms of itself"}})
    EXPECT_EQ(errors(calling(source)), expected);
}

TEST(Calls, ABreakCannotLeaveTheCallersLoop) {
  EXPECT_EQ(errors("kernel stop() { break; }" + kernel("", "repeat 2 { stop(); }")),
            "`break` needs a `for`, `repeat` or `while` around it");
}

TEST(Calls, KernelsThatNothingCallsAreCheckedAsFarAsTheirTypesAreKnown) {
  EXPECT_EQ(errors("kernel copy(a: T[N], out b: i32[N]) { b[i] = a[i]; }" + kernel("", "")), "");
  EXPECT_EQ(
      errors("kernel copy(a: T[N], out b: T[N]) { b[i] = a[j]; } fn f(x) = y;" + kernel("", "")),
      "unknown name `j`\nunknown name `y`");
}

class Imports : public testing::Test {
protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "hpk-imports-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    std::filesystem::create_directory(folder / "lib");
    write("lib/a.hpk", "import b; const A = 1; const SAME = 10; fn fromB() = B + SAME;");
    write("lib/b.hpk", "const B = 2; const N = 100; const SAME = 20;");
  }
  void TearDown() override { std::filesystem::remove_all(folder); }
  void write(const std::string &name, const std::string &text) {
    std::ofstream(folder / name) << text;
  }

  std::string checkMain(const std::string &head, const std::string &value,
                        const Defines &defines = {}) {
    std::string text = head + kernel("x: f32[M], out y: i64", "y = " + value + ";");
    write("main.hpk", text);
    Diagnosed<Program> result = check(folder / "main.hpk", text, {.defines = defines});
    return result.value ? print(result.value->body) : messages(result.diagnostics, "error");
  }

  std::filesystem::path folder;
};

TEST_F(Imports, EachFileSeesItsOwnNamesFirst) {
  EXPECT_EQ(checkMain(R"(import "lib/a.hpk"; import "lib/../lib/a.hpk"; const SAME = 300;)",
                      "A + fromB() + SAME"),
            "y = 313;");
}

TEST_F(Imports, AreNotPassedOnAndMayNotClash) {
  EXPECT_EQ(checkMain(R"(import "lib/a.hpk";)", "B"), "unknown name `B`");
  std::string both = R"(import "lib/a.hpk"; import "lib/b.hpk";)";
  EXPECT_EQ(checkMain(both, "A + B"), "y = 3;");
  EXPECT_EQ(checkMain(both, "SAME"), "`SAME` is declared in more than one imported file");
}

TEST_F(Imports, ADefineReachesTheirConstantsUnlessItNamesASize) {
  EXPECT_EQ(checkMain(R"(import "lib/a.hpk";)", "fromB()", {{"B", "5"}}), "y = 15;");
  write("lib/b.hpk", "const M = 2; const B = M;");
  EXPECT_EQ(checkMain(R"(import "lib/a.hpk";)", "fromB() + 100 * M", {{"M", "7"}}), "y = 712;");
}

TEST_F(Imports, MissingFilesAndCyclesAreErrors) {
  EXPECT_EQ(checkMain("import gone;", "0"),
            "cannot import `" + (folder / "gone.hpk").string() + "`: there is no such file");
  write("back.hpk", "import main;");
  EXPECT_TRUE(checkMain("import back;", "0").ends_with("` ends up importing itself"));
}

} // namespace
} // namespace hpk::dsl
