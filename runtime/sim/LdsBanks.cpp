// Models the cycles that a wave's LDS accesses take. docs/sim.md has the rules as a table.
#include "runtime/sim/LdsBanks.h"

namespace hpk::sim {

void LdsBanks::beginInstruction(Visits &visits, Size bytes, Access access) {
  if (visits.gathered == 0)
    visited.push_back(&visits);
  if (visits.gathered++ == visits.offsets.size())
    visits.offsets.emplace_back();
  visits.bytes.push_back(bytes);
  visits.access = access;
}

void LdsBanks::endWave(gpu::KernelCounters &counters) {
  for (Visits *visits : visited) {
    uint32_t fewest = *std::min_element(visits->counts.begin(), visits->counts.begin() + waveSize);
    for (uint32_t turn = 0; turn < visits->gathered; ++turn) {
      LaneMask lanes = turn < fewest ? firstLanes(waveSize) : 0;
      for (int lane = 0; turn >= fewest && lane < waveSize; ++lane)
        lanes |= LaneMask(visits->counts[lane] > turn) << lane;
      int bytes = visits->bytes[turn];
      const LdsRule &rule = rules[(bytes - 1) / LdsRule::wordBytes][writes(visits->access)];
      LdsRule::Cost cost =
          rule.cost(visits->offsets[turn], bytes, lanes, visits->access == Access::AtomicUpdate);
      counters.ldsCycles += cost.cycles;
      counters.ldsConflictCycles += cost.conflicts;
    }
    visits->gathered = 0;
    visits->bytes.clear();
    visits->counts = {};
  }
  visited.clear();
}

} // namespace hpk::sim
