// A streamed tile, of which one that does not stream is a single plane:
//
//   load all but the newest cell of each window, and all but the newest plane of each stage
//   for each plane:
//     shift the windows, and load their newest cells
//     load the halo of the newest plane       every load is under way before the first is awaited
//     store it to LDS, with its centre from the window
//     barrier
//     for each output: the forall's body, reading registers and LDS
//
// Boundary rules apply as cells are loaded, so the body tests none. The scheme is from
// Micikevicius, "3D finite difference computation on GPUs using CUDA" (2009).
#include "compiler/gpu/Tile.h"

#include "compiler/gpu/TileStage.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
namespace {

class TileBuilder {
public:
  explicit TileBuilder(TileThreads &tile)
      : tile(tile), b(tile.b), forall(tile.forall), plan(tile.plan) {
    for (const Plan::Stage &stage : plan.stages)
      stages.emplace_back(tile, stage);
    for (const Plan::Window &window : plan.windows)
      windows.emplace_back(tile, window);
  }

  /// One choice for the whole tile. With one for each load, each would wait for the one before.
  void build(Index planes) {
    if (plan.run == 1)
      return walk(planes);
    auto version = [&](bool isAligned) {
      return [=, this] {
        tile.isAligned = isAligned;
        walk(planes);
      };
    };
    b.when(named("is_aligned", runsAreAligned()), version(true), version(false));
  }

private:
  Value runsAreAligned() {
    Index origin = b(tile.origin.back());
    llvm::SetVector<Value> starts;
    if (!getConstantIntValue(forall.getBegins().back()))
      starts.insert(origin);
    llvm::MapVector<Value, SmallVector<Index>> ends;
    auto add = [&](const Footprint &footprint) {
      if (!footprint.axisAlong(0))
        return;
      Index corner = tile.cornerOf(footprint.axes.back());
      if (!footprint.axes.back().base.terms.empty())
        starts.insert(corner);
      // A periodic read can reach the end of a row from any tile.
      ends[footprint.array].push_back(
          footprint.axes.back().rule == ir::Rule::Periodic
              ? b(ir::extentsOf(footprint.array).back())
              : corner + (plan.tile(0) + footprint.reach(footprint.axes.size() - 1).high));
    };
    for (const Plan::Window &window : plan.windows)
      add(window.footprint);
    for (const Plan::Stage &stage : plan.stages)
      add(stage.footprint);
    for (const Row &row : plan.rows)
      ends[row[0].array()].push_back(origin + plan.tile(0));

    Value all = b.boolean(true);
    for (Value start : starts)
      all = b.both(all, (b(start) % plan.run).equals(0));
    for (const auto &[array, own] : ends) {
      Index furthest = own[0];
      for (Index end : own)
        furthest = furthest.max(end);
      all = b.both(all, isAlignedForRuns(b, array, plan.run, furthest));
    }
    return all;
  }

  void walk(Index planes) {
    if (!plan.streams())
      return buildPlane(b(0));
    for (TileWindow &window : windows)
      window.prime();
    for (TileStage &stage : stages)
      stage.prime();
    size_t axis = tile.axisOf(plan.stream);
    Index count = b(named("planes", planes.min(b(forall.getEnds()[axis]) - tile.origin[axis])));
    b.loop("plane", 0, count, 1, [&](Index plane) { buildPlane(plane); });
  }

  void buildPlane(Index plane) {
    if (!windows.empty())
      tile.forEachOutput(plane, [&](const Output &output) {
        for (TileWindow &window : windows)
          window.advance(output);
      });
    for (TileStage &stage : stages)
      stage.advance(plane, stage.stage.centre ? &windows[*stage.stage.centre] : nullptr);
    for (TileStage &stage : stages)
      stage.storeLoaded();
    if (!stages.empty())
      gpu::BarrierOp::create(b);
    tile.forEachOutput(plane, [&](const Output &output) { buildOutput(output); });
  }

  /// Whether the forall has a point at `index` of the tile's axis along `dimension`.
  Value exists(int dimension, Index index) {
    Value begin = forall.getBegins()[tile.axisOf(dimension)];
    Value end = forall.getEnds()[tile.axisOf(dimension)];
    if (dimension == 0 && plan.lead != 0)
      return b.both(index >= begin, index < end);
    std::optional<int64_t> trips = tripsOf(begin, end);
    return dimension == plan.stream || (trips && *trips % plan.tile(dimension) == 0)
               ? b.boolean(true)
               : index < end;
  }

  void buildOutput(const Output &output) {
    SmallVector<Value> first(tile.origin);
    Value hasRow = b.boolean(true);
    for (int dimension = tile.dimensions; dimension-- > 0;) {
      size_t axis = tile.axisOf(dimension);
      Index index = b(first[axis]) + output.position[dimension];
      first[axis] = named(nameOf(forall.getBody()->getArgument(axis)), index);
      hasRow = dimension > 0 ? b.both(hasRow, exists(dimension, index)) : hasRow;
    }
    auto hasPoint = [&](Index place) { return b.both(hasRow, exists(0, b(first.back()) + place)); };

    std::vector<RunWriter> writers;
    writers.reserve(plan.rows.size());
    for (const Row &row : plan.rows)
      writers.emplace_back(b, row, plan.run);
    unrolled(b, "place", plan.run, [&](Index place) {
      b.when(hasPoint(place), [&] {
        IRMapping copies;
        copies.map(forall.getBody()->getArguments(), first);
        copies.map(forall.getBody()->getArguments().back(), Value(b(first.back()) + place));
        for (Operation &op : *forall.getBody())
          b.clone(op, copies);
        redirectReads(copies, output, place);
        for (const RunWriter &writer : writers)
          writer.redirect(copies, place);
      });
    });
    for (const RunWriter &writer : writers)
      writer.store(first, tile.isAligned, hasPoint);
  }

  void redirectReads(const IRMapping &copies, const Output &output, Index place) {
    auto redirect = [&](Footprint::Use use, function_ref<Value(ir::ReadOp)> read) {
      auto copy = copies.lookup(use.read.getResult()).getDefiningOp<ir::ReadOp>();
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(copy);
      copy.replaceAllUsesWith(named(nameOf(copy), read(copy)));
      copy.erase();
    };
    for (TileWindow &window : windows)
      for (const Footprint::Use &use : window.window.footprint.uses)
        redirect(use, [&](ir::ReadOp) { return window.read(use, output, place); });
    for (TileStage &stage : stages)
      for (const Footprint::Use &use : stage.stage.footprint.uses)
        redirect(use, [&](ir::ReadOp copy) { return stage.read(use, output, place, copy); });
  }

  TileThreads &tile;
  Builder &b;
  ir::ForallOp forall;
  const Plan &plan;
  std::vector<TileWindow> windows;
  std::vector<TileStage> stages;
};

} // namespace

void buildTile(Builder &b, ir::ForallOp forall, const Plan &plan, ArrayRef<Value> origin,
               Index planes) {
  TileThreads tile(b, forall, plan, origin);
  TileBuilder(tile).build(planes);
}

} // namespace hpk::compiler
