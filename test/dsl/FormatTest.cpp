// The standard layout, and that formatting changes nothing else.
#include "dsl/syntax/Lexer.h"
#include "test/dsl/Support.h"

#include <random>

namespace hpk::dsl {
namespace {

std::string formatted(const std::string &text) {
  Diagnosed<std::string> result = format("t.hpk", text);
  return result.value.value_or(result.diagnostics);
}

const std::string standard = R"(// Every construct, in the standard layout.
const D2 = [-205/72, 8/5, -1/5, 8/315, -1/560]; // Eighth order.
const E = [[0, 1], [1, 0],];

fn laplace(u, z, x) =
    2 * D2[0] * u[z, x] + sum(k in 1..5: D2[k] * (u[z-k, x] + u[z+k, x] + u[z, x-k] + u[z, x+k]));
fn cross(u, z, x) = u[z-1, x-1] + u[z-1, x+1] + u[z+1, x-1] + u[z+1, x+1] + u[z-2, x-2]
                    + u[z-2, x+2] + u[z+2, x-2] + u[z+2, x+2];

kernel fill(out u: T[NZ, NX], value: f32 = 1.50e0) {
  u = ((value));
}

kernel wave(@constant vp: f32[NZ, NX], src: i32[S, 2], out u: f32[NZ, NX] boundary (zero, clamp),
            steps: i32, dt: f32, h: f32 = 7.5) {
  @compress(rate = 16)
  var old: f32[NZ, NX] boundary constant(-1);
  fill(old, value = 0);

  @time_tile(2)
  for t in reverse 0..steps by 2 { // Backwards.
    forall z in 1..NZ-1, x in 1..NX div 2 {
      let courant = vp[z, x] * dt / h;
      old[z, x] =
          2 * u[z, x] - old[z, x] + courant * courant * laplace(u, z, x) + 9/8 * E[t % 2, 0];
    }
    swap(u, old);
    if !(norm(u) < inf) || t == 3 && dt > 0 {
      break;
    } else if t > 5 {} else {
      // Nothing yet.
    }
  }
  repeat 2 {
    while u[0, 0] > 1 {
      u[0, 0] -= dt > 0 ? dt : 1;
    }
  }
  assert h > 0, "h must be  positive // really";
}
)";

std::vector<std::string> tokensOf(const std::string &text) {
  SourceFile file = SourceFile::from("t.hpk", text);
  Diagnostics unused;
  std::vector<std::string> tokens;
  for (const syntax::Token &token : syntax::tokenize(file, unused))
    tokens.push_back(token.string());
  return tokens;
}

TEST(Format, LeavesTheStandardLayoutAlone) { EXPECT_EQ(formatted(standard), standard); }

TEST(Format, TidiesSpacesAndKeepsSingleBlankLines) {
  EXPECT_EQ(formatted("\xEF\xBB\xBF\r\n\r\nimport  sparse ;kernel k ( A:csr T[N,N] "
                      "){\r\n\r\n\tL,U=split( A ) ;   //x  \r\n\r\n\r\n"
                      "let a,b=u[ i + 1 ]*-2;\r\n\r\n}\r\n\r\n// end"),
            "import sparse;\nkernel k(A: csr T[N, N]) {\n  L, U = split(A); //x\n\n  let a, b = "
            "u[i+1] * -2;\n}\n\n// end\n");
  EXPECT_EQ(formatted(""), "");
}

TEST(Format, KeepsCommentsInsideLists) {
  std::string text = "const W = [\n    // First row.\n    [1, 2], // One.\n    [3, 4]];\n"
                     "kernel k(a: f32, // Metres.\n         b: f32) {}\n";
  EXPECT_EQ(formatted(text), text);
}

TEST(Format, KeepsNumbersApartFromTheDotsOfARange) {
  std::string text = "fn f() = sum(i in 1. .. 2, j in 0 .. .5: 0);\n";
  EXPECT_EQ(formatted(text), text);
}

TEST(Format, WrapsAt100Columns) {
  std::istringstream lines(formatted("const W = [" + repeated("0.125, ", 60) + "]; fn f(x) = g(x" +
                                     repeated(" + 2 * h(x, x)", 40) + ", x);"));
  for (std::string line; std::getline(lines, line);)
    EXPECT_LE(line.size(), 100U) << line;
}

TEST(Format, RefusesWhatDoesNotParse) {
  EXPECT_FALSE(format("t.hpk", "kernel k( {}").value);
  EXPECT_FALSE(format("t.hpk", "kernel k() {} $").value);
}

TEST(Format, KeepsTokensCommentsAndMeaningWhateverTheSpacing) {
  std::mt19937 random(2);
  const std::vector<std::string> tokens = tokensOf(standard);
  const std::string meaning = checked(standard);
  ASSERT_TRUE(meaning.starts_with("var old")) << meaning;

  for (unsigned trial = 0; trial < 60; ++trial) {
    const char *gaps[] = {" ", "\t", "\n", "\n\n\n", "   "};
    std::string text;
    size_t comments = 0;
    for (const std::string &token : tokens) {
      text += token + gaps[random() % std::size(gaps)];
      while (random() % (2 + trial) == 0)
        text += "// <" + std::to_string(comments++) + ">\n" + gaps[random() % std::size(gaps)];
    }

    std::string once = formatted(text);
    ASSERT_EQ(tokensOf(once), tokens) << text;
    ASSERT_EQ(formatted(once), once) << text;
    EXPECT_EQ(checked(once), meaning);
    for (size_t n = 0, at = 0; n < comments; ++n) {
      at = once.find("// <" + std::to_string(n) + ">\n", at);
      ASSERT_NE(at, std::string::npos) << n << " in " << once;
    }
  }
}

TEST(Format, ADamagedProgramIsCheckedOrRefusedWithAMessage) {
  std::mt19937 random(3);
  const std::vector<std::string> original = tokensOf(standard);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::string> tokens = original;
    tokens[random() % tokens.size()] = original[random() % original.size()];
    std::string text = joined(tokens, " ");
    Diagnosed<Program> result = check("t.hpk", text, {});
    EXPECT_TRUE(result.value || result.diagnostics.starts_with("t.hpk:1:")) << text;
    if (std::optional<std::string> once = format("t.hpk", text).value)
      EXPECT_EQ(tokensOf(*once), tokensOf(text));
  }
}

} // namespace
} // namespace hpk::dsl
