// The cost model of TileTime: how many steps to take at once, and on how large a block.
#pragma once

#include "compiler/stencil/TimeLoop.h"

namespace hpk::compiler {

class TimeTiles {
public:
  /// The rows of a 3-D grid stay whole.
  static constexpr unsigned maxAxes = 2;

  TimeTiles(const TimeLoop &time, int64_t cacheBytes);

  /// Built ahead of the loop. `points` counts the sources and receivers.
  SmallVector<Index> blockSizes(Builder &b, Index points) const;

  /// Why blocking would not pay, if it would not.
  std::string obstacle;
  std::string description;
  /// The stage that does the most work.
  const Stage *main = nullptr;
  int64_t depth = 1;
  /// For each axis. Lags along rows are whole cache lines, so that vectors stay aligned.
  SmallVector<int64_t> granules;
  SmallVector<TimeLoop::Lags> lags;
  /// For each axis: the fewest cells that are worth a thread.
  SmallVector<int64_t> narrowest;

private:
  const TimeLoop &time;
  int64_t cacheBytes;
  /// Of all arrays together, for one cell of the grid.
  int64_t cellBytes = 0;
};

} // namespace hpk::compiler
