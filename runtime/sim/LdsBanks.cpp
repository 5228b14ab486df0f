// Models the cycles that a wave's LDS accesses take. docs/sim.md has the rules as a table.
#include "runtime/sim/LdsBanks.h"

#include <algorithm>

namespace hpk::sim {
namespace {

constexpr Size wordBytes = 4, widestAccess = 16;
constexpr int maxBanks = 128;

std::vector<LaneMask> inBothHalves(std::initializer_list<LaneMask> groups) {
  std::vector<LaneMask> both(groups);
  for (LaneMask group : groups)
    both.push_back(group << 32);
  return both;
}

} // namespace

LdsBanks::Rule LdsBanks::makeRule(const Target &target, int words, bool written) {
  bool isCdna = target.vendor == Target::Vendor::Amd && target.waveSize == 64;
  // CDNA4 has 64 banks for reads of 1, 2 and 4 words; the rest is as on CDNA3.
  int banks = isCdna && (written || words == 3) ? std::min(32, target.ldsBanks) : target.ldsBanks;
  if (isCdna && !written && words > 2 && banks == 32)
    return {banks, inBothHalves({0x00f0000f, 0x000f00f0, 0xf0000f00, 0x0f00f000})};
  if (isCdna && !written && words > 2 && banks == 64)
    return {banks, inBothHalves({0x0ff0f00f, 0xf00f0ff0})};

  // Otherwise, runs of as many lanes as fill the banks once.
  Rule rule{banks, {}};
  int run = banks / int(std::bit_ceil(unsigned(words)));
  for (int first = 0; first < target.waveSize; first += run)
    rule.groups.push_back(firstLanes(run) << first);
  return rule;
}

LdsBanks::LdsBanks(const Target &target) {
  for (int words = 1; words <= int(rules.size()); ++words)
    rules[words - 1] = {makeRule(target, words, false), makeRule(target, words, true)};
}

void LdsBanks::touch(int laneInWave, Size offset, Size bytes, Access access, Site site) {
  Visits &visits = sites[2 * Address(site) + writes(access)];
  if (visits.instructions.empty())
    visited.push_back(&visits);
  for (Size done = 0; done < bytes; done += widestAccess) {
    uint32_t turn = visits.counts[laneInWave]++;
    if (turn == visits.instructions.size())
      visits.instructions.push_back({0, std::min(bytes - done, widestAccess), access, {}});
    Instruction &instruction = visits.instructions[turn];
    instruction.lanes |= laneBit(laneInWave);
    instruction.offsets[laneInWave] = offset + done;
  }
}

int LdsBanks::cyclesFor(const Instruction &instruction, LaneMask lanes, int banks) {
  // The distinct words that each bank is asked for. Atomic updates of one word take turns too.
  std::array<PerLane<uint32_t>, maxBanks> words;
  std::array<uint8_t, maxBanks> counts{};
  int cycles = 1;
  forEachLane(lanes, [&](int lane) {
    uint32_t first = instruction.offsets[lane] / wordBytes;
    for (uint32_t word = first; (word - first) * wordBytes < instruction.bytes; ++word) {
      int bank = word & (banks - 1);
      uint32_t *begin = words[bank].data(), *end = begin + counts[bank];
      if (instruction.access == Access::AtomicUpdate || std::find(begin, end, word) == end) {
        *end = word;
        cycles = std::max<int>(cycles, ++counts[bank]);
      }
    }
  });
  return cycles;
}

void LdsBanks::endWave(gpu::KernelCounters &counters) {
  for (Visits *visits : visited) {
    for (const Instruction &instruction : visits->instructions) {
      const Rule &rule = rules[(instruction.bytes - 1) / wordBytes][writes(instruction.access)];
      for (LaneMask group : rule.groups) {
        if (!(group & instruction.lanes))
          continue;
        int cycles = cyclesFor(instruction, group & instruction.lanes, rule.banks);
        counters.ldsCycles += cycles;
        counters.ldsConflictCycles += cycles - 1;
      }
    }
    visits->instructions.clear();
    visits->counts = {};
  }
  visited.clear();
}

} // namespace hpk::sim
