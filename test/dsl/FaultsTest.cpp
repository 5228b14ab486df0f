// Faults that are found before the run, and correct programs that must not be taken for them.
#include "test/dsl/Support.h"

#include <random>

namespace hpk::dsl {
namespace {

std::string program(const std::string &body) {
  return "const E = [0, 1, -1]; fn right(f, i) = f[i + 1];" +
         kernel("x: f32[N], w: f32[3], z: f32[M], mask: bool[N], idx: i32[N], n: i32, out u: "
                "f32[N], out s: f32",
                body);
}

TEST(Faults, AReadOutsideShowsAWitnessAndAWayOut) {
  EXPECT_EQ(
      diagnose("kernel heat(u: f32[N], out next: f32[N]) {\n  next[i] = 0.5 * u[i + 2];\n}\n"),
      "t.hpk:2:21: error: `u` is read 2 cells past its end when i = N-1\n"
      "  2 |   next[i] = 0.5 * u[i + 2];\n"
      "    |                     ^~~~~\n"
      "t.hpk:1:13: help: add a rule such as `boundary clamp`, or use `forall i in 0..N-2`\n");
}

TEST(Faults, AreFoundWithSizesUnbound) {
  for (auto [source, expected] :
       Cases{{"u[i] = x[i - 1];", "`x` is read 1 cell before its start when i = 0"},
             {"u[N] = 0;", "`u` is written 1 cell past its end"},
             {"u[i] = right(x, i);", "`f` is read 1 cell past its end when i = N-1"},
             {"forall i in 0..N { let j = N - i; u[j] = 0; }",
              "`u` is written 1 cell past its end when i = 0"},
             {"u[i] = sum(q in 0..3: x[i + E[q]]);",
              "`x` is read 1 cell before its start when i = 0, q = 2"},
             {"u[i] = i >= 0 ? x[i - 1] : 0;", "`x` is read 1 cell before its start when i = 0"},
             {"repeat n { s += x[-1]; }", "`x` is read 1 cell before its start"},
             {"for t in 0..9 { s += w[t]; if t == 3 { break; } }",
              "`w` is read 1 cell past its end when t = 3"},
             {"s = sum(q in 0..4: E[q]);", "`E` is read 1 cell past its end when q = 3"},
             {"s = sum(q in 0..9: n div (q - 4));", "integer division by zero when q = 4"},
             {"if mask[0] { s = n % 0; }", "integer division by zero"},
             {"for t in 0..N by -1 {}", "the step of a range must be at least 1, but it is -1"},
             {"for t in 0..2 { for r in 0..N by t {} }",
              "the step of a range must be at least 1, but this is 0 when t = 0"},
             {"var t: f32[-N - 1];", "an extent cannot be negative, but this is -N-1"},
             {"forall i in 0..N { s = x[i]; }", "`s` is assigned twice: when i = 0 and when i = 1"},
             {"forall i in 0..8 { u[i div 2] = 0; }",
              "`u[0]` is assigned twice: when i = 0 and when i = 1"},
             {"forall i in 0..N-1 { u[i] = 10; u[i + 1] += 2; }",
              "`u[1]` is both assigned and added to: here when i = 0, and on an earlier line"},
             {"forall i in 0..N { s -= 1; if i == 0 { s = 2; } }",
              "`s` is both assigned and added to: here when i = 0, and on an earlier line"},
             {"forall i in 0..N { u[i] = 0; u[i] = 1; }",
              "`u[0]` is assigned twice: here when i = 0, and on an earlier line"}})
    EXPECT_EQ(errors(program(source)), expected);
}

TEST(Faults, WhatIsNotCertainIsLeftToTheRun) {
  for (const char *source :
       {"u[i] = i > 0 ? x[i - 1] : 0;",
        "u[i] = i + 1 < N && x[i + 1] > 0 || i == 0 || x[i - 1] > 0 ? 1 : 0;",
        "forall i in 0..N { if i == N - 1 {} else { u[i] = x[i + 1]; } }",
        "u[i] = mask[i] ? x[i + 1] : 0;",
        "u[i] = x[idx[i] + N];",
        "u[i] = x[min(i + 1, N - 1)] + x[(i + 1) % N] + x[i div 2];",
        "forall i in 0..N - 1 { u[i] = x[i + 1]; }",
        "forall i in 0..N by 2 { u[i] = x[i + 1]; }",
        "forall i in N..M { u[i] = 0; }",
        "forall i in 0..N, j in 0..i { u[i] += x[i - 1]; }",
        "s = sum(i in 0..0: x[-1]) + sum(i in 0..idx[0]: x[-1]);",
        "for t in 0..1000000 { if t == 3 { break; } s += w[t]; }",
        "for t in 0..9 { s += w[t]; if s > 1 { break; } }",
        "for t in reverse -5..3 { s += w[t]; if t == 0 { break; } }",
        "for t in 0..9 { assert t < 3; s += w[t]; }",
        "assert n <= 3; for t in 3..n { s += w[t]; }",
        "var t = 0; while t < 0 { s = w[3]; }",
        "forall i in 0..N { u[idx[i]] = 1; s += 1; }",
        "forall i in 0..N { u[i] = 0; u[i] += 1; forall j in 0..N { u[i] += x[j]; } }",
        "forall i in 0..N { u[i] = 0; u[idx[i]] += 1; }",
        "forall i in 0..N { let j = idx[i]; u[j] = 1; }",
        "forall i in 0..N { if i == 0 { s = 1; } if mask[i] { s = 2; } }",
        "forall i in 0..N { if i % 2 == 0 { u[i] = 1; } else { u[i] = 2; } }",
        "for t in 0..N { s = x[t]; u[i] = t; }",
        "s = M > 0 ? N div M : 0;"}) {
    EXPECT_EQ(errors(program(source)), "") << source;
    EXPECT_EQ(errors(program(source), {{"N", "8"}, {"M", "0"}}), "") << source;
  }
}

TEST(Faults, WhatDependsOnSizesIsFoundOnceTheyAreBound) {
  std::string text = program("u[i] = w[i];");
  EXPECT_EQ(errors(text), "");
  EXPECT_EQ(errors(text, {{"N", "3"}}), "");
  EXPECT_EQ(errors(text, {{"N", "4"}}), "`w` is read 1 cell past its end when i = 3");
  EXPECT_EQ(errors(program("u[i] = x[i + 1];"), {{"N", "0"}}), "");
}

std::string snapshots(const std::string &steps, int every, int slots) {
  return kernel("u: f32[N], clock: f32[NT], steps: i32, out snap: f32[" + std::to_string(slots) +
                    ", N]",
                "for t in 0.." + steps + " { if t % " + std::to_string(every) +
                    " == 0 { snap[t div " + std::to_string(every) + ", i] = u[i]; } }");
}

TEST(Faults, TooFewSnapshotSlotsAreRefusedBeforeTheRun) {
  const std::string atSix = "`snap` is written 1 cell past its end when t = 6";
  EXPECT_EQ(errors(snapshots("7", 3, 2)), atSix);
  EXPECT_EQ(errors(snapshots("7", 3, 3)), "");
  EXPECT_EQ(errors(snapshots("NT", 3, 2), {{"NT", "7"}}), atSix);
  EXPECT_EQ(messages(diagnose(snapshots("steps", 3, 2), {.knownScalars = {{"steps", 7}}}), "error"),
            atSix);
  EXPECT_EQ(diagnose(snapshots("steps", 3, 2), {.knownScalars = {{"steps", 6}}}), "");
  EXPECT_EQ(errors(snapshots("500", 9, 55)), "`snap` is written 1 cell past its end when t = 495");
  EXPECT_EQ(errors(snapshots("500", 9, 56)), "");
  EXPECT_EQ(errors(snapshots("1000000000", 1000, 999999)),
            "`snap` is written 1 cell past its end when t = 999999000");
}

TEST(Faults, AFaultInACalledKernelPointsAtTheCall) {
  std::string text = "kernel f(a: f32[M], out s: f32, at: i32) { s = a[at]; }" +
                     kernel("x: f32[2], out s: f32", "f(x, s, 1); f(x, s, 2);");
  EXPECT_EQ(errors(text), "`a` is read 1 cell past its end");
  EXPECT_EQ(messages(diagnose(text), "note"), "in this call of `f`");
}

TEST(Faults, SmallLoopsAreRefusedExactlyIfRunningThemWouldFail) {
  std::mt19937 random(1);
  auto between = [&](int least, int most) {
    return least + static_cast<int>(random() % (most - least + 1));
  };
  int failing = 0;
  for (int trial = 0; trial < 500; ++trial) {
    int extent = between(0, 12), begin = between(-2, 4), end = between(0, 12), step = between(1, 3),
        scale = between(-1, 2), offset = between(-2, 3), period = between(1, 3),
        stop = between(0, 12);
    bool isReversed = between(0, 1) == 1;

    std::vector<int> values;
    for (int t = begin; t < end; t += step)
      values.insert(isReversed ? values.begin() : values.end(), t);
    bool fails = false;
    for (size_t n = 0; n < values.size() && values[n] != stop; ++n) {
      int index = scale * values[n] + offset;
      fails |= values[n] % period == 0 && (index < 0 || index >= extent);
    }
    failing += fails ? 1 : 0;

    std::ostringstream text;
    text << "kernel k(x: f32[" << extent << "], out s: f32) { for t in "
         << (isReversed ? "reverse " : "") << begin << ".." << end << " by " << step
         << " { if t == " << stop << " { break; } if t % " << period << " == 0 { s += x[" << scale
         << " * t + " << offset << "]; } } }";
    EXPECT_EQ(!errors(text.str()).empty(), fails) << text.str();
  }
  EXPECT_GT(failing, 100);
  EXPECT_LT(failing, 400);
}

} // namespace
} // namespace hpk::dsl
