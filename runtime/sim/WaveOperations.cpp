#include "runtime/sim/WaveOperations.h"

namespace hpk::sim {

std::optional<Absence> permute(LaneMask lanes, const PerLane<void *> &operands) {
  auto of = [&](int lane) { return static_cast<PermuteOperands *>(operands[lane]); };
  std::optional<Absence> absence;
  forEachLane(lanes, [&](int lane) {
    int source = of(lane)->sourceLane;
    if (unsigned(source) < maxWaveSize && lanes & laneBit(source))
      of(lane)->result = of(source)->value;
    else if (!absence)
      absence = {lane, source};
  });
  return absence;
}

} // namespace hpk::sim
