// Models the cycles that a wave's LDS accesses take. docs/sim.md has the rules as a table.
#include "runtime/sim/LdsBanks.h"

#include <algorithm>

namespace hpk::sim {

constexpr Size widestAccess = LdsRule::widestAccess;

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

void LdsBanks::endWave(gpu::KernelCounters &counters) {
  for (Visits *visits : visited) {
    for (const Instruction &instruction : visits->instructions) {
      const LdsRule &rule =
          rules[(instruction.bytes - 1) / LdsRule::wordBytes][writes(instruction.access)];
      LdsRule::Cost cost = rule.cost(instruction.offsets, int(instruction.bytes), instruction.lanes,
                                     instruction.access == Access::AtomicUpdate);
      counters.ldsCycles += cost.cycles;
      counters.ldsConflictCycles += cost.conflicts;
    }
    visits->instructions.clear();
    visits->counts = {};
  }
  visited.clear();
}

} // namespace hpk::sim
