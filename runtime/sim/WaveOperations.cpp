// Carries out what the lanes of a wave do together.
//
// A new operation needs a name and its operands in <hpk/sim/abi.h>, a builtin in
// <hpk/sim/builtins.h> and a case here. Matrix instructions add to `matrixFlops`.
#include "runtime/sim/WaveOperations.h"

namespace hpk::sim {
namespace {

std::optional<Absence> permute(const Meeting &meeting) {
  auto of = [&](int lane) { return static_cast<PermuteOperands *>(meeting.operands[lane]); };
  std::optional<Absence> absence;
  forEachLane(meeting.lanes, [&](int lane) {
    int source = of(lane)->sourceLane;
    if (unsigned(source) < maxWaveSize && meeting.lanes & laneBit(source))
      of(lane)->result = of(source)->value;
    else if (!absence)
      absence = {lane, source};
  });
  return absence;
}

} // namespace

std::optional<Absence> perform(const Meeting &meeting, gpu::KernelCounters & /*counters*/) {
  switch (meeting.operation) {
  case WaveOperation::Permute: return permute(meeting);
  }
  __builtin_unreachable();
}

} // namespace hpk::sim
