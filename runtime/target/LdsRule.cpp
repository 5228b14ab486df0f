// The usual rules of LDS banks, and what an instruction costs under one.
#include "runtime/target/LdsRule.h"

#include <algorithm>
#include <bit>

namespace hpk {
namespace {

constexpr int maxLanes = 64;

std::vector<uint64_t> inBothHalves(std::initializer_list<uint64_t> groups) {
  std::vector<uint64_t> both(groups);
  for (uint64_t group : groups)
    both.push_back(group << 32);
  return both;
}

LdsRule usualRule(bool isCdna, int waveSize, int allBanks, int words, bool written) {
  // CDNA 4 has 64 banks for reads of 1, 2 and 4 words; the rest is as on CDNA 3.
  int banks = isCdna && (written || words == 3) ? std::min(32, allBanks) : allBanks;
  if (isCdna && !written && words > 2 && banks == 32)
    return {banks, inBothHalves({0x00f0000f, 0x000f00f0, 0xf0000f00, 0x0f00f000})};
  if (isCdna && !written && words > 2 && banks == 64)
    return {banks, inBothHalves({0x0ff0f00f, 0xf00f0ff0})};

  LdsRule rule{banks, {}};
  int run = std::min(waveSize, banks / int(std::bit_ceil(unsigned(words))));
  for (int first = 0; first < waveSize; first += run)
    rule.groups.push_back(~uint64_t(0) >> (maxLanes - run) << first);
  return rule;
}

/// A quick test for the usual case: each lane moves a whole aligned run of `words`, and lanes share
/// a run of banks only if they want the same words.
bool isPlainlyFree(const uint32_t *offsets, uint64_t lanes, unsigned words, unsigned banks) {
  if (!std::has_single_bit(words))
    return false;
  std::array<uint32_t, LdsRule::maxBanks> wanted;
  uint32_t differences = 0;
  for (uint64_t left = lanes; left; left &= left - 1) {
    uint32_t word = offsets[std::countr_zero(left)] / LdsRule::wordBytes;
    wanted[word & (banks - 1)] = word;
  }
  for (uint64_t left = lanes; left; left &= left - 1) {
    uint32_t word = offsets[std::countr_zero(left)] / LdsRule::wordBytes;
    differences |= (wanted[word & (banks - 1)] ^ word) | (word & (words - 1));
  }
  return differences == 0;
}

/// The most distinct words that `lanes` want from one bank.
int deepestBank(const uint32_t *offsets, uint64_t lanes, int words, int banks, bool takeTurns) {
  if (!takeTurns && isPlainlyFree(offsets, lanes, words, banks))
    return 1;
  std::array<std::array<uint32_t, maxLanes>, LdsRule::maxBanks> wanted;
  std::array<uint8_t, LdsRule::maxBanks> counts{};
  int depth = 1;
  for (; lanes; lanes &= lanes - 1) {
    uint32_t first = offsets[std::countr_zero(lanes)] / LdsRule::wordBytes;
    for (uint32_t word = first; word != first + words; ++word) {
      int bank = word & (banks - 1);
      uint32_t *begin = wanted[bank].data(), *end = begin + counts[bank];
      if (takeTurns || std::find(begin, end, word) == end) {
        *end = word;
        depth = std::max<int>(depth, ++counts[bank]);
      }
    }
  }
  return depth;
}

} // namespace

LdsRule::Cost LdsRule::cost(std::span<const uint32_t> offsets, int bytes, uint64_t lanes,
                            bool takeTurns) const {
  Cost total;
  for (uint64_t group : groups) {
    if (!(group & lanes))
      continue;
    int cycles = deepestBank(offsets.data(), group & lanes, (bytes + wordBytes - 1) / wordBytes,
                             banks, takeTurns);
    total.cycles += cycles;
    total.conflicts += cycles - 1;
  }
  return total;
}

LdsRules usualLdsRules(bool isCdna, int waveSize, int banks) {
  LdsRules rules;
  for (int words = 1; words <= int(rules.size()); ++words)
    for (bool written : {false, true})
      rules[words - 1][written] = usualRule(isCdna, waveSize, banks, words, written);
  return rules;
}

} // namespace hpk
