// Carries out the exchanges between the lanes of a wave.
#pragma once

#include "runtime/sim/Wave.h"

#include <hpk/sim/abi.h>

#include <optional>

namespace hpk::sim {

/// `lane` needs `absentLane`, which is not at the meeting and may not even be in the wave.
struct Absence {
  int lane, absentLane;
};

/// Each of `lanes` has PermuteOperands. Stores the results with them, or else tells who is missing.
std::optional<Absence> permute(LaneMask lanes, const PerLane<void *> &operands);

} // namespace hpk::sim
