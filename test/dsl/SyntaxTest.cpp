// The grammar, the source text's encodings, and how syntax errors look.
#include "test/dsl/Support.h"

namespace hpk::dsl {
namespace {

TEST(Syntax, OperatorsHaveCsPrecedence) {
  for (auto [source, expected] :
       Cases{{"a - b - c * a div b % c", "((a - b) - (((c * a) div b) % c))"},
             {"-a * -b", "(neg(a) * neg(b))"},
             {"a < b == b < c || !p && a != c", "(((a < b) == (b < c)) || (not(p) && (a != c)))"},
             {"p ? a : !p ? b : c", "select(p, a, select(not(p), b, c))"},
             {"sum(i in 0..p ? a : b: i)", "sum(i in 0..select(p, a, b): i)"},
             {"max(i in reverse a..b by 2, j in 0..i,: j)",
              "max(i in reverse a..b by 2, j in 0..i: j)"},
             {"max(a, b,)", "max(a, b)"}})
    EXPECT_EQ(
        checked(kernel("a: i64, b: i64, c: i64, p: bool,", "let x = " + std::string(source) + ";")),
        "let x = " + std::string(expected) + ";");
}

TEST(Syntax, NumbersComeInEveryDecimalForm) {
  EXPECT_EQ(checked(kernel("out x: f64", "x = 1. + .5 + 2e1 + 2.5E-1 + 010;")), "x = 31.75;");
  EXPECT_EQ(checked(kernel("out n: i64", "n = -9223372036854775808;")),
            "n = -9223372036854775808;");
  EXPECT_EQ(errors(kernel("", "let n = 9223372036854775808;")),
            "`9223372036854775808` does not fit in i64");
  EXPECT_EQ(errors(kernel("", "let x = 1e999;")), "`1e999` is beyond the range of f64");
}

TEST(Syntax, OnlyTheListedWordsAreReserved) {
  EXPECT_EQ(checked(kernel("out: f32[N], boundary: f32, f32: i32, zero: f32[N] boundary zero, csr: "
                           "f32, out sum: f32, out norm: f32",
                           "sum = sum(inout in 0..N: out[inout]) + f32(f32); norm = norm(out);")),
            "sum = (sum(inout in 0..N: out[inout])f32 + f32(f32)); norm = f32(sqrt(sum(i in 0..N: "
            "(f64(out[i]) * f64(out[i])))));");
  EXPECT_EQ(helps(kernel("by: f32", "")), "`by` is a reserved word");
}

TEST(Syntax, LineEndingsAndAByteOrderMarkChangeNothing) {
  const std::string expected = "t.hpk:3:21: error: unknown name `y`\n"
                               "  3 |  assert p, \"é\"; x = y;\n"
                               "    |                     ^\n";
  for (std::string end : {"\n", "\r\n", "\r"}) {
    std::string text =
        "\xEF\xBB\xBF// Δu\nkernel k(p: bool, out x: f32) {\n\tassert p, \"é\"; x = y;\n}";
    for (size_t at = text.find('\n'); at != std::string::npos;
         at = text.find('\n', at + end.size()))
      text.replace(at, 1, end);
    EXPECT_EQ(diagnose(text), expected);
  }
}

TEST(Syntax, AMissingSemicolonIsShownWhereItBelongs) {
  EXPECT_EQ(diagnose("kernel k(out x: f32) {\n  x = 1\n  x = 2;\n}\n"),
            "t.hpk:2:8: error: expected `;` at the end of this line\n"
            "  2 |   x = 1\n"
            "    |        ^\n");
}

TEST(Syntax, EachBrokenStatementAndDeclarationGivesOneError) {
  EXPECT_EQ(errors("const A = ;\n"
                   "fn f(x = x;\n"
                   "kernel k(out u: f32[N]) {\n"
                   "  for (i = 0; i < N; i++) { u[i] = 0; }\n"
                   "  if N = 1 { u = 0; } else { u = 1; }\n"
                   "  repeat 2 { u[0 = 1; }\n"
                   "  u = 1;\n"
                   "kernel next(u f32) {}\n"),
            "expected an expression or a table, found `;`\n"
            "expected `,` or `)`, found `=`\n"
            "expected the name of an index, found `(`\n"
            "expected `{`, found `=`\n"
            "expected `,` or `]`, found `=`\n"
            "expected `:`, found `f32`");
  EXPECT_EQ(errors("kernel k() { repeat 2 { repeat 2 {"),
            "expected `}`, found the end of the file");
}

TEST(Syntax, HabitsFromOtherLanguagesGetAWayOut) {
  for (auto [source, expected] :
       Cases{{"x = x ^ 2;", "write `pow(x, y)` for a power"},
             {"x *= 2;", "write `x = x * y`"},
             {"x = 1.0f;", "numbers are decimal and have no suffix; a product needs `*`"},
             {"/* no */ x = 1;", "comments start with `//` and end with the line"},
             {"x = u[0][1];", "put all subscripts in one pair of brackets: `u[i, j]`"},
             {"foral i in 0..2 {}", "did you mean `forall`?"},
             {"let y: f32 = 1;", "a `let` takes its value's type; cast the value, or use `var`"},
             {"const A = 1;", "a `const` belongs outside kernels; inside one, use `let`"},
             {"let w = [1, 2];", "a table needs a name of its own: `const W = [1, 2, 1];`"},
             {"let π = 3;", "only comments and strings may hold characters beyond ASCII"}})
    EXPECT_EQ(helps(kernel("out x: f32", source)), expected);
}

TEST(Syntax, AnAssertKeepsItsMessageAsText) {
  EXPECT_EQ(checked(kernel("p: bool", R"(assert p, "a \"{0}\" // b"; assert !p;)")),
            R"(assert p, 'a "{{0}}" // b'; assert not(p), 'assertion `!p` failed';)");
  EXPECT_EQ(errors(kernel("", "assert true, \"open;")),
            "this string has no closing `\"` on its line");
}

} // namespace
} // namespace hpk::dsl
