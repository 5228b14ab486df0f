// Carries out what the lanes of a wave do together.
#pragma once

#include "runtime/gpu/Driver.h"
#include "runtime/sim/Wave.h"

#include <hpk/sim/abi.h>

#include <optional>

namespace hpk::sim {

/// The lanes that have come to one instruction, each with its operands.
struct Meeting {
  WaveOperation operation;
  LaneMask lanes;
  const PerLane<void *> &operands;
};

/// `lane` needs `absentLane`, which is not at the meeting and may not even be in the wave.
struct Absence {
  int lane, absentLane;
};

/// Stores the results with the operands and adds to the counters, or else changes nothing that the
/// kernel sees and tells who is missing.
std::optional<Absence> perform(const Meeting &meeting, gpu::KernelCounters &counters);

} // namespace hpk::sim
