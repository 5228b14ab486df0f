// Arguments bind sizes, and the values of options are read strictly.
#include "runtime/run/Binding.h"
#include "test/run/Helpers.h"

using namespace hpk::run;
using namespace hpk::test;
using Op = Formula::Op;

namespace {

/// kernel k(a: f32[N], b: f32[N - 1], out c: f32[twice], twice: i64 = once + once, once: i64 = N)
Manifest example() {
  return {.kernel = "k",
          .sizes = {{"N"}},
          .parameters = {
              {.name = "a", .extents = {{"N", named("N")}}},
              {.name = "b", .extents = {{"N - 1", binary(Op::Subtract, named("N"), constant(1))}}},
              {.name = "c",
               .direction = Parameter::Direction::Out,
               .extents = {{"twice", named("twice")}}},
              {.name = "twice",
               .element = Element::I64,
               .defaultValue = binary(Op::Add, named("once"), named("once"))},
              {.name = "once", .element = Element::I64, .defaultValue = named("N")}}};
}

Shape shapeOfOutput(int64_t a, int64_t b, const std::vector<Setting> &arguments = {}) {
  Manifest manifest = example();
  Binding binding(manifest, {.arguments = arguments});
  binding.setInput(manifest.parameters[0], {"`a`", {a}});
  binding.setInput(manifest.parameters[1], {"`b`", {b}});
  binding.complete();
  return binding.shapeOf(manifest.parameters[2]);
}

TEST(Binding, DefaultsUseSizesAndEachOtherInAnyOrder) {
  EXPECT_EQ(shapeOfOutput(5, 4), Shape{10});
  EXPECT_EQ(shapeOfOutput(5, 4, {{"once", "1"}}), Shape{2});
}

TEST(Binding, AComputedExtentIsCheckedAndExplained) {
  EXPECT_TRUE(failsWith("axis 0 of `b` has 5 cells, but `b: f32[N - 1]` needs 4, since `N` is 5 on "
                        "axis 0 of `a`",
                        [] { shapeOfOutput(5, 5); }));
}

TEST(Binding, ImpossibleShapesAreRefused) {
  EXPECT_TRUE(failsWith("is negative: -3", [] { shapeOfOutput(5, 4, {{"twice", "-3"}}); }));
  EXPECT_TRUE(failsWith("too large", [] { shapeOfOutput(5, 4, {{"twice", "4e18"}}); }));
}

TEST(Options, SizesOfMemoryAreInPowersOf1024) {
  EXPECT_EQ(parseBytes("1000"), 1000);
  EXPECT_EQ(parseBytes("256M"), 256 << 20);
  EXPECT_EQ(parseBytes("1.5GiB"), 3 << 29);
  EXPECT_EQ(parseBytes("4kb"), 4096);
  for (const char *text : {"0", "-1M", "M", "12Q", "1.2.3", "99999999999T"})
    EXPECT_TRUE(failsWith("takes a size", [&] { parseBytes(text); })) << text;
}

} // namespace
