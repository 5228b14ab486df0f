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
  explicit LdsBanks(const Target &target) : rules(target.ldsRules) {}

  void touch(int laneInWave, Size offset, Size bytes, Access access, Site site);

  /// Counts the instructions that were gathered. For when a wave reaches a barrier or its end.
  void endWave(gpu::KernelCounters &counters);

private:
  struct Instruction {
    LaneMask lanes = 0;
    Size bytes;
    Access access;
    PerLane<uint32_t> offsets;
  };
  struct Visits {
    PerLane<uint32_t> counts{};
    std::vector<Instruction> instructions;
  };

  LdsRules rules;
  /// By site and by whether it writes, since a copy does both.
  std::unordered_map<Address, Visits> sites;
  std::vector<Visits *> visited;
};

} // namespace hpk::sim
