// Warnings and help for the slips that someone from another language makes.
#include "test/dsl/Support.h"

namespace hpk::dsl {
namespace {

std::string program(const std::string &body) {
  return kernel("x: f32[N], r: f32[N] boundary periodic, w: f32[3], long: f32[N + 1], n: i32, out "
                "u: f32[N], out a: f32[N, N], out s: f32",
                body);
}

std::string warnings(const std::string &text, const Defines &defines = {}) {
  return messages(diagnose(text, {.defines = defines}), "warning");
}

TEST(Advice, ATypeNameThatLooksBuiltInDrawsAWarning) {
  EXPECT_EQ(warnings(kernel("out y: F64[2]", "")),
            "`F64` is a type name like `T`, which is f32 unless something binds it");
  EXPECT_EQ(helps(kernel("", "var p: Bool;")), "the built-in type is `bool`");
  EXPECT_EQ(warnings(kernel("x: F[2], y: Real[2]", "")), "");
}

TEST(Advice, AReverseRangeFromHighToLowDrawsAWarning) {
  auto loop = [](const std::string &range) {
    return program("for i in reverse " + range + " { s += 1; }");
  };
  for (std::string range : {"N-1..0", "N..-1", "9..2", "n..1"})
    for (const Defines &defines : {Defines{}, Defines{{"N", "8"}}})
      EXPECT_EQ(warnings(loop(range), defines),
                "`" + range + "` runs from high to low, so it is empty");
  for (const char *range : {"0..N", "2..N-1", "-n..0", "n..9", "0..0"})
    for (const Defines &defines : {Defines{}, Defines{{"N", "1"}}})
      EXPECT_EQ(warnings(loop(range), defines), "") << range;
}

TEST(Advice, SyntaxFromOtherLanguagesIsExplained) {
  for (auto [source, expected] : Cases{{"return;", "there is no `return`"},
                                       {"return s;", "there is no `return`"},
                                       {"for i in 0..3 { continue; }", "there is no `continue`"},
                                       {"s = x[N//2];", "`//` starts a comment"},
                                       {"let h = N // 2;\n s = 1;", "`//` starts a comment"},
                                       {"a[0, :] = 2;", "there are no slices"},
                                       {"u = x[1..N-1];", "there are no slices"},
                                       {"u[1:N] = 0;", "there are no slices"},
                                       {"if n > 0 and n < 2 {}", "write `&&` for `and`"},
                                       {"s = n > 0 or n < 2 ? 1 : 0;", "write `&&` for `and`"},
                                       {"if not n > 0 {}", "write `&&` for `and`"}})
    EXPECT_TRUE(helps(program(source)).starts_with(expected)) << diagnose(program(source));
  EXPECT_EQ(helps(program("s = 1 // the start\n s = 2;")), "");
}

TEST(Advice, AFunctionThatIsNotBuiltInIsNotTakenForAnother) {
  for (auto [source, expected] :
       Cases{{"s = atan(s);", "for `atan(x)`, write `atan2(x, 1)`"},
             {"s = log10(s);", "for `log10(x)`, write `log(x) / log(10)`"},
             {"s = sinh(s);", "for `sinh(x)`, write `(exp(x) - exp(-x)) / 2`"},
             {"u[i] = pi;", "declare it outside the kernel: `const pi = 3.141592653589793;`"},
             {"let PI = 3.14; s = pi;", "did you mean `PI`?"}})
    EXPECT_EQ(helps(program(source)), expected);
}

TEST(Advice, ANarrowerRangeUsesTheNamesOfBoundSizes) {
  for (auto [source, range] : Cases{{"u[i] = x[i + 2];", "0..N-2"},
                                    {"u[i] = x[i - 1];", "1..N"},
                                    {"u[i] = long[i + 3];", "0..N-2"},
                                    {"forall i in 0..N - 1 { u[i] = x[i - 2]; }", "2..N-1"}})
    for (const Defines &defines : {Defines{}, Defines{{"N", "8"}}})
      EXPECT_EQ(helps(program(source), defines),
                "add a rule such as `boundary clamp`, or use `forall i in " + std::string(range) +
                    "`");
  EXPECT_TRUE(helps(program("u[i] = w[i];"), {{"N", "8"}}).ends_with("`forall i in 0..3`"));
}

TEST(Advice, ACopyIsToldHowToKeepItsBoundaryRule) {
  for (std::string word : {"var", "let"})
    EXPECT_EQ(helps(program(word + " v = r; u[i] = v[i + 1];")),
              "a copy does not keep the boundary rule of `r`; write `var v: f32[N] boundary "
              "periodic = r;`");
  EXPECT_EQ(diagnose(program("var v: f32[N] boundary periodic = r; u[i] = v[i + 1];")), "");
}

TEST(Advice, ARunningMaximumInAForallIsPointedToTheReduction) {
  EXPECT_EQ(
      helps(program("forall i in 0..N { s = max(s, x[i]); }")),
      "all of a `forall` happens at once; use a reduction, as in `s = max(i in 0..N: u[i]);`");
}

TEST(Advice, AnExtentThatNoCastWouldMendIsNotToldToCast) {
  for (std::string extent : {"pow(2, L) + 1", "i64(pow(2, L)) + 1"}) {
    std::string text = kernel("out u: f32[" + extent + "]", "u = 1;");
    EXPECT_EQ(errors(text), "`pow(2, L)` cannot be part of a parameter's extent");
    EXPECT_TRUE(
        helps(text).ends_with("give the axis a size of its own, and check that with `assert`"));
  }
}

} // namespace
} // namespace hpk::dsl
