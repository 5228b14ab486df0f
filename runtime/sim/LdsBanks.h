// Models the cycles that a wave's LDS accesses take.
#pragma once

#include "runtime/gpu/Driver.h"
#include "runtime/sim/Wave.h"
#include "runtime/target/Target.h"

#include <hpk/sim/abi.h>

#include <unordered_map>
#include <vector>

namespace hpk::sim {

/// Lanes run one after another, so the instructions of the wave have to be put together again: the
/// nth time that each lane comes to a site is taken as one instruction.
class LdsBanks {
public:
  /// Of one site, by the running wave.
  struct Visits {
    /// By instruction. The first `gathered` are the wave's, and others are kept for their memory.
    std::vector<PerLane<uint32_t>> offsets;
    uint32_t gathered = 0;
    Access access;
    std::vector<uint8_t> bytes;
    PerLane<uint32_t> counts{};
  };

  explicit LdsBanks(const Target &target) : waveSize(target.waveSize), rules(target.ldsRules) {}

  /// The result stays valid. A copy both reads and writes at one site.
  Visits &visitsTo(Site site, Access access) { return sites[2 * Address(site) + writes(access)]; }

  [[gnu::always_inline]] void touch(Visits &visits, int laneInWave, Size offset, Size bytes,
                                    Access access) {
    constexpr Size widest = LdsRule::widestAccess;
    for (Size done = 0; done < bytes; done += widest) {
      uint32_t turn = visits.counts[laneInWave]++;
      if (turn == visits.gathered)
        beginInstruction(visits, std::min(bytes - done, widest), access);
      visits.offsets[turn][laneInWave] = offset + done;
    }
  }

  /// Counts the instructions that were gathered. For when a wave reaches a barrier or its end.
  void endWave(gpu::KernelCounters &counters);

private:
  void beginInstruction(Visits &visits, Size bytes, Access access);

  int waveSize;
  LdsRules rules;
  std::unordered_map<Address, Visits> sites;
  std::vector<Visits *> visited;
};

} // namespace hpk::sim
