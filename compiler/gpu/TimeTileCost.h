// Chooses the shape and the depth of a time tile, by a model of its time.
#pragma once

#include "compiler/gpu/TimeTile.h"

namespace hpk::compiler {

/// Times are for one cell and one step, in the bytes that global memory would move meanwhile.
class TimeTileCost {
public:
  TimeTileCost(const Step &step, const GpuLimits &limits, double gigabytesPerSecond);

  /// The best tile of `fewest` to `most` steps that takes at most `ldsBytes`, if any does.
  std::optional<TimeTile> cheapest(int64_t fewest, int64_t most, int64_t ldsBytes) const;
  /// The speed with `tile`, over that of a launch for each statement.
  double gain(const TimeTile &tile) const { return (plainBytes + arithmetic) / timeOf(tile); }

private:
  void addStencil(const Statement &stencil);
  double repeatsOf(Operation *op) const;
  double timeOf(const TimeTile &tile) const;
  bool fits(const TimeTile &tile, int64_t ldsBytes) const;

  const Step &step;
  const GpuLimits &limits;
  double arithmetic = 0, ldsAccesses = 0, plainBytes = 0, bytesInEachStep = 0;
};

} // namespace hpk::compiler
