#include "compiler/cpu/TimeTiles.h"

#include "compiler/ir/Annotations.h"
#include "compiler/ir/Host.h"
#include "compiler/select/Choices.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace hpk::compiler {

/// Of four bytes. That is also whole vectors of any type.
constexpr int64_t cellsPerLine = 16;
/// Deeper than this, memory is no longer the limit, and the slices in flight outgrow the shared
/// cache.
constexpr int64_t maxDepth = 26, maxLag = 32;
/// Cores with more of their own have no more of the shared cache, and a slower way to it.
constexpr int64_t mostBlockCacheBytes = 1 << 20;

static bool sweepsGrid(const Stage &stage) {
  return llvm::all_of(stage.anchors, [](const Anchor &anchor) { return !!anchor.index; });
}

TimeTiles::TimeTiles(const TimeLoop &time, Purpose purpose, int64_t cacheBytes)
    : time(time), blockCacheBytes(std::min(cacheBytes, mostBlockCacheBytes)) {
  for (const Stage &stage : llvm::make_filter_range(time.stages, sweepsGrid))
    if (!main || stage.touches.size() > main->touches.size())
      main = &stage;
  std::optional<int64_t> allBytes = measureArrays();
  for (unsigned axis = 0; axis < time.axes; ++axis) {
    bool isRow = axis + 1 == time.rank;
    granules.push_back(isRow ? cellsPerLine : 1);
    lags.push_back(time.lagsAlong(axis, granules.back()));
    narrowest.push_back(time.rank == 1 ? 1 << 14 : isRow ? 512 : 8);
  }

  scf::ForOp loop = time.loop;
  auto directive = loop->getAttrOfType<IntegerAttr>(timeTileDirective);
  std::string statements =
      std::to_string(time.stages.size()) + (time.stages.size() == 1 ? " statement" : " statements");
  if (purpose == Purpose::Steps) {
    int64_t lag = std::max<int64_t>(time.lagsAlong(0).perStep, 1);
    depth = directive ? directive.getInt() : std::clamp<int64_t>(maxLag / lag, 2, maxDepth);
    if (!directive && main && allBytes > 2 * cacheBytes)
      offerAlternatives();
    statements = "temporal blocking: up to " + std::to_string(depth) + " steps of " + statements;
  }
  notes.push_back(statements + " in one pass over memory, as a wavefront");
  planWindow();

  if (!main || (purpose == Purpose::Chain && !llvm::all_of(time.stages, sweepsGrid)))
    obstacle = "no statement in it sweeps a grid";
  else if (!directive && allBytes && *allBytes <= 2 * cacheBytes)
    obstacle = "the arrays fit in the cache as they are";
  else if (purpose == Purpose::Chain && (rolling.empty() || cycle > 1 || time.stages.size() < 2))
    obstacle = "no temporary can roll";
  else if (purpose == Purpose::Steps && !directive &&
           tripsOf(loop.getLowerBound(), loop.getUpperBound()).value_or(2) < 2)
    obstacle = "it takes a single step";
}

std::optional<int64_t> TimeTiles::measureArrays() {
  // Leading axes of a fixed, small extent are components; others count steps or snapshots.
  constexpr int64_t maxComponents = 32;
  llvm::SmallDenseSet<Value> arrays;
  double allBytes = 0;
  for (const Stage &stage : llvm::make_filter_range(time.stages, sweepsGrid))
    for (Access access : Access::under(stage.op)) {
      if (access.rank() < time.rank || !arrays.insert(access.array()).second)
        continue;
      double bytes = double(host::bytesOf(access.type().getCellType())), cells = 1;
      for (unsigned axis = 0; axis < access.rank(); ++axis) {
        std::optional<int64_t> extent = getConstantIntValue(access.extent(axis));
        if (axis + time.rank >= access.rank())
          cells *= extent ? double(*extent) : INFINITY;
        else if (extent && *extent <= maxComponents)
          bytes *= double(*extent);
      }
      cellBytes += int64_t(bytes);
      allBytes += bytes * cells;
    }
  cellBytes = std::max<int64_t>(cellBytes, 1);
  return allBytes < 1e18 ? std::optional(int64_t(allBytes)) : std::nullopt;
}

/// The depth and the share of the cache rest on guesses at the shared cache, which `hpkc tune`
/// tests.
void TimeTiles::offerAlternatives() {
  // In the steps of a pass, and in quarters of the usual block's bytes.
  SmallVector<std::pair<int64_t, int64_t>> ways;
  std::vector<Candidate> candidates;
  int64_t fewer = std::max<int64_t>(depth / 4 * 2, 2);
  for (std::pair way : {std::pair<int64_t, int64_t>(depth, 4),
                        {fewer, 4},
                        {2 * depth, 4},
                        {depth, 2},
                        {depth, 8},
                        {fewer, 1}})
    if (!llvm::is_contained(ways, way)) {
      ways.push_back(way);
      candidates.push_back({.name = llvm::formatv("{0} steps, blocks for {1} KiB a core", way.first,
                                                  way.second * blockCacheBytes / 4 >> 10)});
    }
  shortList = choose(time.loop, newSite(time.loop, "time tiles"), candidates);
  auto [steps, quarters] = ways[shortList->kept[0].number];
  depth = steps;
  blockCacheBytes = quarters * blockCacheBytes / 4;
}

void TimeTiles::planWindow() {
  if (time.rank == 1)
    return;
  for (const Stage &stage : time.stages)
    for (const Stage::Touch &touch : stage.touches) {
      reach = std::max({reach, -touch.reach[0].first, touch.reach[0].second});
      if (isDefinedOutside(touch.origin, time.loop) || llvm::is_contained(rolling, touch.origin))
        continue;
      rolling.push_back(touch.origin);
      cycle = std::lcm(cycle, std::ssize(time.cycleOf(touch.origin)));
    }
  // Each band begins by fetching the slices in flight again, so it should be longer than those.
  constexpr int64_t shortestBand = 16;
  int64_t steps = int64_t(llvm::alignTo(depth, cycle));
  int64_t inFlight = steps * lags[0].perStep + *llvm::max_element(lags[0].ofStage) + 2 * reach;
  window = int64_t(llvm::PowerOf2Ceil(inFlight + std::max(inFlight * 3 / 4, shortestBand)));
  band = window - inFlight;
  for (Value array : rolling)
    notes.push_back(("`" + nameOf(array) + "` rolls through " + Twine(window) +
                     (time.rank == 2 ? " rows" : " planes") + " for each thread")
                        .str());
}

SmallVector<Index> TimeTiles::blockSizes(Builder &b, Index points, Index width, Index steps) const {
  // The prefetcher starts afresh on each row and each plane of a block, which costs more than a
  // trip to the shared cache. So blocks are as wide as lets the slices in flight stay in that.
  // A core's share of it is taken as a multiple of its own cache.
  constexpr int64_t smallestBlock = 2048, cellsPerPoint = 16, shareOfSharedCache = 8;
  Index fewestCells = (points * cellsPerPoint).max(smallestBlock);
  auto inLines = [](Index count) { return count.ceilDiv(cellsPerLine) * cellsPerLine; };
  if (time.rank == 1)
    return {inLines(fewestCells.max(blockCacheBytes / 2 / cellBytes))};

  // At least half of a block's slices are then still near from the step before.
  int64_t slices = std::clamp<int64_t>(int64_t(llvm::alignTo(2 * lags[0].perStep, 4)), 4, 16);
  Index inFlight = steps.min(depth) * lags[0].perStep + slices;
  Index sliceCells = b(shareOfSharedCache * blockCacheBytes / cellBytes) / inFlight;
  Access grid = main->touches.front().access;
  Index row = time.rank == 2 ? b(1) : b(hoist(b, grid.extent(grid.rank() - 1), time.loop)).max(1);
  Index widest = (sliceCells / row).max(time.rank == 2 ? 2048 : 24);
  // Blocks of equal width, and one alone if it is nearly enough.
  width = width.max(1);
  Index across = width.ceilDiv(((width + widest / 2) / widest).max(1));
  if (time.rank == 2)
    across = inLines(across);
  return {(fewestCells / (row * across)).ceilDiv(slices).max(1) * slices, across};
}

} // namespace hpk::compiler
