// The registers in which a thread keeps the cells that it walks past.
#pragma once

#include "compiler/gpu/TileThreads.h"

namespace hpk::compiler {

class TileWindow {
public:
  TileWindow(TileThreads &tile, const Plan::Window &window);

  /// Loads all but the newest cells for the first plane.
  void prime();
  /// Drops the oldest cells, and loads the newest for the plane of `output`.
  void advance(const Output &output);
  /// The cell that `use` reads for the point at `place` of the output's run.
  Value read(const Footprint::Use &use, const Output &output, Index place);

  const Plan::Window &window;

private:
  SmallVector<Value> slot(const Output &output, Index age, Index column);
  void load(const Output &output, Index alongStream, Index age);

  TileThreads &tile;
  Builder &b;
  const Plan &plan;
  Value memory;
};

} // namespace hpk::compiler
