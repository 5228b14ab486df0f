#include "compiler/cpu/TimeTiles.h"

#include "compiler/ir/Annotations.h"
#include "compiler/ir/Host.h"

namespace hpk::compiler {

constexpr int64_t cellsPerLine = 16;
/// Deeper than this, memory is no longer the limit, and the slices in flight outgrow the shared
/// cache.
constexpr int64_t maxDepth = 16, maxLag = 32;

static size_t sweptAxes(const Stage &stage) {
  return llvm::count_if(stage.anchors, [](const Anchor &anchor) { return !!anchor.index; });
}

TimeTiles::TimeTiles(const TimeLoop &time, int64_t cacheBytes)
    : time(time), cacheBytes(cacheBytes) {
  llvm::SmallDenseSet<Value> arrays;
  std::optional<int64_t> allBytes = 0;
  for (const Stage &stage : time.stages) {
    if (sweptAxes(stage) < time.axes)
      continue;
    if (!main || stage.touches.size() > main->touches.size())
      main = &stage;
    for (Access access : Access::under(stage.op)) {
      if (access.rank() < time.rank || !arrays.insert(access.array()).second)
        continue;
      // Leading axes of a fixed, small extent are components; others count steps or snapshots.
      std::optional<int64_t> bytes = host::bytesOf(access.type().getCellType());
      for (unsigned axis = 0; axis < access.rank(); ++axis) {
        std::optional<int64_t> extent = getConstantIntValue(access.extent(axis));
        if (axis + time.rank == access.rank())
          cellBytes += *bytes;
        if (axis + time.rank < access.rank())
          *bytes *= extent && *extent <= 32 ? *extent : 1;
        else
          bytes = bytes && extent ? std::optional(*bytes * *extent) : std::nullopt;
      }
      allBytes = allBytes && bytes ? std::optional(*allBytes + *bytes) : std::nullopt;
    }
  }
  cellBytes = std::max<int64_t>(cellBytes, 1);
  for (unsigned axis = 0; axis < time.axes; ++axis) {
    bool isRow = axis + 1 == time.rank;
    granules.push_back(isRow ? cellsPerLine : 1);
    lags.push_back(time.lagsAlong(axis, granules.back()));
    narrowest.push_back(time.rank == 1 ? 1 << 14 : isRow ? 512 : 8);
  }

  scf::ForOp loop = time.loop;
  auto directive = loop->getAttrOfType<IntegerAttr>(timeTileDirective);
  int64_t reach = std::max<int64_t>(time.lagsAlong(0).perStep, 1);
  depth = directive ? directive.getInt() : std::clamp<int64_t>(maxLag / reach, 2, maxDepth);
  if (!main)
    obstacle = "no statement in it sweeps a grid";
  else if (!directive && allBytes && *allBytes <= 2 * cacheBytes)
    obstacle = "the arrays fit in the cache as they are";
  else if (!directive && tripsOf(loop.getLowerBound(), loop.getUpperBound()).value_or(2) < 2)
    obstacle = "it takes a single step";
  description = "temporal blocking: up to " + std::to_string(depth) + " steps of " +
                std::to_string(time.stages.size()) +
                (time.stages.size() == 1 ? " statement" : " statements") +
                " in one pass over memory, as a wavefront";
}

SmallVector<Index> TimeTiles::blockSizes(Builder &b, Index points) const {
  // A block should stay in a core's own cache from one step to the next. But rows shorter than a
  // few pages defeat the prefetcher, and that costs more than a trip to the shared cache.
  constexpr int64_t shortestRow = 2048, cellsPerPoint = 16;
  int64_t cells = cacheBytes / 2 / cellBytes;
  auto wholeLines = [](Index count) {
    return count.max(shortestRow).ceilDiv(cellsPerLine) * cellsPerLine;
  };
  if (time.rank == 1)
    return {wholeLines((points * cellsPerPoint).max(cells))};

  Access grid = main->touches.front().access;
  Index row = b(hoist(b, grid.extent(grid.rank() - 1), time.loop)).max(1);
  int64_t slices = time.rank == 2 ? 8 : 4;
  Index across = time.rank == 2 ? wholeLines(b(cells / slices)) : (b(cells / slices) / row).max(16);
  Index slice = time.rank == 2 ? row.min(across) : row * across;
  return {(points * cellsPerPoint / slice).max(slices), across};
}

} // namespace hpk::compiler
