// The quick ways of finding races and bank conflicts, against their definitions on random accesses.
#include "runtime/sim/LdsRaces.h"
#include "runtime/target/Target.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

namespace hpk::test {
namespace {

using sim::Access;

TEST(LdsRaces, AreThoseOfSingleBytesAtEveryMixOfWidths) {
  struct Touch {
    int lane;
    size_t begin, end;
    Access access;
  };
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  sim::LdsRaces races;
  races.beginLaunch(100);
  std::vector<Touch> earlier;
  int found = 0;
  for (int step = 0; step < 20000; ++step) {
    size_t bytes = 1 << random() % 6, begin = random() % (101 - bytes);
    if (random() % 8)
      begin -= begin % bytes;
    Touch now{int(random() % 3), begin, begin + bytes, random() % 4 ? Access::Read : Access::Write};
    bool expected = std::ranges::any_of(earlier, [&](const Touch &other) {
      return other.lane != now.lane && other.begin < now.end && now.begin < other.end &&
             (writes(other.access) || writes(now.access));
    });
    ASSERT_EQ(races.touch(now.lane, begin, bytes, now.access) != races.nobody, expected) << step;
    earlier.push_back(now);
    if (expected) {
      ++found;
      races.endInterval();
      earlier.clear();
    }
  }
  EXPECT_GT(found, 1000);
}

TEST(LdsRules, CostTheMostDistinctWordsOfABank) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  Target target = findTarget("gfx942");
  for (int step = 0; step < 2000; ++step) {
    int bytes = 4 * (1 + step % 4), stride = int(random() % 5), alignment = step % 3 ? bytes : 4;
    std::vector<uint32_t> offsets(64);
    for (int lane = 0; lane < 64; ++lane)
      offsets[lane] = random() % 40 ? lane * stride * bytes : random() % 64 * alignment;
    const LdsRule &rule = target.ldsRule(bytes, random() % 2);
    size_t expected = 0;
    for (uint64_t group : rule.groups) {
      std::map<int, std::set<int>> banks;
      size_t depth = 0;
      for (int lane = 0; lane < 64; ++lane)
        for (int byte = 0; group >> lane & 1 && byte < bytes; byte += 4) {
          int word = int(offsets[lane] + byte) / 4;
          banks[word % rule.banks].insert(word);
          depth = std::max(depth, banks[word % rule.banks].size());
        }
      expected += depth;
    }
    ASSERT_EQ(rule.cost(offsets, bytes).cycles, expected) << step;
  }
}

} // namespace
} // namespace hpk::test
