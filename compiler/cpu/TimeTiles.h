// The cost model of TileTime: how many steps to take at once, and on how large a block.
#pragma once

#include "compiler/cpu/TimeLoop.h"
#include "compiler/model/ShortList.h"

namespace hpk::compiler {

class TimeTiles {
public:
  /// The rows of a 3-D grid stay whole.
  static constexpr unsigned maxAxes = 2;
  /// Whether the loop is the program's, or only wraps statements that hand temporaries on.
  enum class Purpose : uint8_t { Steps, Chain };

  TimeTiles(const TimeLoop &time, Purpose purpose, int64_t cacheBytes);

  /// Built ahead of the loop. `points` counts the sources and receivers, and `width` the cells
  /// along the last blocked axis. A pass takes `steps`, which in a short loop are fewer than
  /// `depth`.
  SmallVector<Index> blockSizes(Builder &b, Index points, Index width, Index steps) const;

  /// Why blocking would not pay, if it would not.
  std::string obstacle;
  /// For `hpkc explain`.
  SmallVector<std::string> notes;
  std::optional<ShortList> shortList;
  /// The stage that does the most work.
  const Stage *main = nullptr;
  int64_t depth = 1;
  /// For each axis. Lags along rows are whole cache lines, so that vectors stay aligned.
  SmallVector<int64_t> granules;
  SmallVector<TimeLoop::Lags> lags;
  /// For each axis: the fewest cells that are worth a thread.
  SmallVector<int64_t> narrowest;

  /// The temporaries that can roll, in passes whose steps are a multiple of `cycle`: after those,
  /// the swaps have given each its own memory back.
  SmallVector<Value> rolling;
  int64_t cycle = 1;
  /// Along the first axis: how far a cell is from its point at most, the slices that a rolling
  /// temporary keeps, and how far the front can advance within those.
  int64_t reach = 0, window = 0, band = 0;

private:
  /// Sets `cellBytes`, and returns the bytes of all arrays if those are known.
  std::optional<int64_t> measureArrays();
  void offerAlternatives();
  void planWindow();

  const TimeLoop &time;
  /// The cache of a core that blocks are sized for.
  int64_t blockCacheBytes;
  /// Of all arrays together, for one cell of the grid.
  int64_t cellBytes = 0;
};

} // namespace hpk::compiler
