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

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
namespace {

/// The most cells of one box that a thread holds between their load and their store to LDS.
constexpr int64_t maxLoadsInFlight = 12;

/// `count` positions from `first` on, which skip `gap` after the first `before` of them.
struct Run {
  int64_t count = 1, first = 0, before = 0, gap = 0;
};

/// One of a thread's outputs.
struct Output {
  Index number;
  /// Within the tile, along x, y and z.
  SmallVector<Index> position;
};

class TileBuilder {
public:
  TileBuilder(Builder &b, ir::ForallOp forall, const Plan &plan, ArrayRef<Value> origin)
      : b(b), forall(forall), plan(plan), origin(origin), rank(origin.size()),
        dimensions(std::min<int>(rank, 3)), thread(b(0)) {}

  void build(Index planes) {
    allocate();
    if (!plan.streams())
      return buildPlane(b(0));
    for (auto [window, memory] : llvm::zip(plan.windows, windows))
      prime(window, memory);
    for (auto [stage, memory] : llvm::zip(plan.stages, stages))
      prime(stage, memory);
    size_t axis = axisOf(plan.stream);
    Index count = b(named("planes", planes.min(b(forall.getEnds()[axis]) - origin[axis])));
    b.loop("plane", 0, count, 1, [&](Index plane) { buildPlane(plane); });
  }

private:
  size_t axisOf(int dimension) const { return rank - 1 - dimension; }

  void allocate() {
    for (int dimension = 0; dimension < dimensions; ++dimension)
      threadIds.push_back(
          b(named(Twine("t") + Twine("xyz"[dimension]), threadId(b, plan.workgroup, dimension))));
    thread = threadNumber(b, plan.workgroup);
    for (const Plan::Stage &stage : plan.stages)
      stages.push_back(allocateLds(b, stage.footprint.name() + "_tile", stage.shape,
                                   stage.footprint.valueType()));
    for (const Plan::Window &window : plan.windows) {
      SmallVector<int64_t> shape = {plan.outputs(), window.reach.size()};
      llvm::erase(shape, 1);
      windows.push_back(allocateRegisters(
          b, window.footprint.name() + (window.reach.size() > 1 ? "_window" : "_own"), shape,
          window.footprint.valueType()));
    }
  }

  void forEachOutput(Index plane, function_ref<void(const Output &)> body) {
    auto buildOutput = [&](Index number) {
      Output output{number, {}};
      int64_t inner = 1;
      for (int dimension = 0; dimension < dimensions; ++dimension) {
        int64_t count = plan.perThread[dimension];
        Index turn = count == 1 ? b(0) : number / inner;
        inner *= count;
        if (inner < plan.outputs())
          turn = turn % count;
        output.position.push_back(dimension == plan.stream
                                      ? plane
                                      : turn * plan.workgroup[dimension] + threadIds[dimension]);
      }
      body(output);
    };
    if (plan.windows.empty() && plan.outputs() > 1)
      b.loop("output", 0, plan.outputs(), 1, buildOutput);
    else
      unrolled(b, "output", plan.outputs(), buildOutput);
  }

  /// The array's index for the tile's first point and an offset of 0.
  Index cornerOf(const Footprint::Axis &axis) {
    Index index =
        axis.dimension == Footprint::noDimension ? b(0) : b(origin[axisOf(axis.dimension)]);
    for (auto [term, factor] : axis.base.terms) {
      auto leading = dyn_cast<BlockArgument>(term);
      bool isLeading = leading && leading.getOwner() == forall.getBody();
      index =
          index + b(isLeading ? origin[leading.getArgNumber()] : hoist(b, term, forall)) * factor;
    }
    return index + axis.base.constant;
  }

  // Windows

  SmallVector<Value> slot(const Plan::Window &window, const Output &output, Index cell) {
    SmallVector<Value> indices;
    if (plan.outputs() > 1)
      indices.push_back(output.number);
    if (window.reach.size() > 1)
      indices.push_back(cell);
    return indices;
  }

  Value fetch(const Plan::Window &window, const Output &output, Index alongStream) {
    const Footprint &footprint = window.footprint;
    SmallVector<Value> indices;
    for (auto [axis, offset] : llvm::zip(footprint.axes, footprint.uses[0].offsets)) {
      Index index = cornerOf(axis);
      if (axis.dimension != Footprint::noDimension)
        index = index + output.position[axis.dimension];
      bool isStreamed = plan.streams() && axis.dimension == plan.stream;
      indices.push_back(index + (isStreamed ? alongStream : b(offset.low)));
    }
    return footprint.fetch(b, indices);
  }

  void prime(const Plan::Window &window, Value memory) {
    if (window.reach.size() > 1)
      forEachOutput(b(0), [&](const Output &output) {
        unrolled(b, "cell", window.reach.size() - 1, [&](Index cell) {
          b.store(fetch(window, output, cell + window.reach.low), memory,
                  slot(window, output, cell + 1));
        });
      });
  }

  void advance(const Plan::Window &window, Value memory, const Output &output) {
    int64_t last = window.reach.size() - 1;
    unrolled(b, "cell", last, [&](Index cell) {
      b.store(b.load(memory, slot(window, output, cell + 1)), memory, slot(window, output, cell));
    });
    b.store(fetch(window, output, b(window.reach.high)), memory, slot(window, output, b(last)));
  }

  // Stages

  /// Takes positions that count from the lowest cell that the tile reads.
  SmallVector<Value> cellOf(const Plan::Stage &stage, SmallVector<Value> positions) {
    if (std::optional<unsigned> axis = stage.footprint.axisAlong(plan.stream))
      positions[*axis] = b(positions[*axis]) % stage.shape[*axis];
    return positions;
  }

  /// All of one plane.
  SmallVector<Run> wholePlane(const Plan::Stage &stage) {
    SmallVector<Run> runs;
    for (auto [axis, reach] : llvm::zip(stage.footprint.axes, stage.reach))
      if (axis.dimension == Footprint::noDimension)
        runs.push_back({reach.size()});
      else
        runs.push_back(
            {axis.dimension == plan.stream ? 1 : reach.size() + plan.tile(axis.dimension) - 1});
    return runs;
  }

  /// Has the threads load a box in turn. Their stores to LDS wait for `storeLoaded`.
  void load(const Plan::Stage &stage, Value memory, const SmallVector<Run> &runs, Index plane) {
    int64_t cells = llvm::product_of(llvm::map_range(runs, [](Run run) { return run.count; }));
    int64_t turns = llvm::divideCeilSigned(cells, plan.threads());
    auto inTurn = [=, this, &stage](Index turn, function_ref<void(SmallVector<Value>)> body) {
      Index cell = b(named("cell", turn * plan.threads() + thread));
      b.when(cells % plan.threads() == 0 ? b.boolean(true) : cell < cells, [&] {
        SmallVector<Value> positions;
        int64_t inner = cells;
        for (Run run : runs) {
          bool isOutermost = inner == cells;
          inner /= run.count;
          Index at = run.count == 1 ? b(0) : isOutermost ? cell / inner : cell / inner % run.count;
          at = run.gap ? b(b.select(at < run.before, at, at + run.gap)) : at;
          positions.push_back(at + run.first);
        }
        if (std::optional<unsigned> axis = stage.footprint.axisAlong(plan.stream))
          positions[*axis] = plane;
        body(positions);
      });
    };
    auto fetchAt = [&](ArrayRef<Value> positions) {
      SmallVector<Value> indices;
      for (auto [axis, reach, position] : llvm::zip(stage.footprint.axes, stage.reach, positions))
        indices.push_back(cornerOf(axis) + position + reach.low);
      return stage.footprint.fetch(b, indices);
    };

    if (turns == 0)
      return;
    if (turns > maxLoadsInFlight) {
      b.loop("turn", 0, turns, 1, [&](Index turn) {
        inTurn(turn, [&](auto at) { b.store(fetchAt(at), memory, cellOf(stage, at)); });
      });
      return;
    }
    Value loaded = allocateRegisters(b, stage.footprint.name() + "_loaded", turns,
                                     stage.footprint.valueType());
    unrolled(b, "turn", turns, [&](Index turn) {
      inTurn(turn, [&](auto at) { b.store(fetchAt(at), loaded, Value(turn)); });
    });
    pendingStores.emplace_back([=, this, &stage] {
      unrolled(b, "turn", turns, [&](Index turn) {
        inTurn(turn,
               [&](auto at) { b.store(b.load(loaded, Value(turn)), memory, cellOf(stage, at)); });
      });
    });
  }

  void storeLoaded() {
    for (const auto &store : std::exchange(pendingStores, {}))
      store();
  }

  void prime(const Plan::Stage &stage, Value memory) {
    std::optional<unsigned> axis = stage.footprint.axisAlong(plan.stream);
    int64_t planes = axis ? stage.reach[*axis].size() - 1 : 1;
    if (planes > 0)
      b.loop("plane", 0, planes, 1, [&](Index plane) {
        load(stage, memory, wholePlane(stage), plane);
        storeLoaded();
      });
  }

  void advance(const Plan::Stage &stage, Value memory, Index plane) {
    std::optional<unsigned> axis = stage.footprint.axisAlong(plan.stream);
    if (plan.streams() && !axis)
      return;
    Index newest = axis ? plane + (stage.reach[*axis].size() - 1) : plane;
    if (!stage.centre)
      return load(stage, memory, wholePlane(stage), newest);

    const Plan::Window &window = plan.windows[*stage.centre];
    Footprint::Use centre = window.footprint.uses[0];
    centre.offsets[*axis] = {stage.reach[*axis].high, stage.reach[*axis].high};
    loadHalo(stage, memory, centre, newest);
    pendingStores.emplace_back([=, this, &stage, &window] {
      forEachOutput(plane, [&](const Output &output) {
        Index cell = b(centre.offsets[*axis].low - window.reach.low);
        b.store(b.load(windows[*stage.centre], slot(window, output, cell)), memory,
                cellOf(stage, positionsOf(stage, centre, output)));
      });
    });
  }

  /// The rows above and below the centre, then the columns beside it. A star needs no corners.
  void loadHalo(const Plan::Stage &stage, Value memory, const Footprint::Use &centre, Index plane) {
    unsigned x = *stage.footprint.axisAlong(0), y = *stage.footprint.axisAlong(1);
    bool hasCorners = llvm::any_of(stage.footprint.uses, [&](const Footprint::Use &use) {
      return use.offsets[x] != centre.offsets[x] && use.offsets[y] != centre.offsets[y];
    });
    auto before = [&](unsigned axis) { return centre.offsets[axis].low - stage.reach[axis].low; };
    auto size = [&](unsigned axis) { return plan.tile(stage.footprint.axes[axis].dimension); };
    for (auto [across, along] : {std::pair(y, x), std::pair(x, y)}) {
      SmallVector<Run> runs = wholePlane(stage);
      runs[across] = {stage.reach[across].size() - 1, 0, before(across), size(across)};
      if (along == y || !hasCorners)
        runs[along] = {size(along), before(along)};
      load(stage, memory, runs, plane);
    }
  }

  /// `copy` is the use's read in the output's body, for offsets that depend on loops there.
  SmallVector<Value> positionsOf(const Plan::Stage &stage, const Footprint::Use &use,
                                 const Output &output, ir::ReadOp copy = {}) {
    SmallVector<Value> positions;
    for (auto [number, axis] : llvm::enumerate(stage.footprint.axes)) {
      int64_t low = stage.reach[number].low;
      Index own = axis.dimension == Footprint::noDimension ? b(0) : output.position[axis.dimension];
      positions.push_back(use.offsets[number].size() == 1
                              ? own + (use.offsets[number].low - low)
                              : b(copy.getIndices()[number]) - cornerOf(axis) + -low);
    }
    return positions;
  }

  // Points

  void buildPlane(Index plane) {
    if (!plan.windows.empty())
      forEachOutput(plane, [&](const Output &output) {
        for (auto [window, memory] : llvm::zip(plan.windows, windows))
          advance(window, memory, output);
      });
    for (auto [stage, memory] : llvm::zip(plan.stages, stages))
      advance(stage, memory, plane);
    storeLoaded();
    if (!plan.stages.empty())
      gpu::BarrierOp::create(b);
    forEachOutput(plane, [&](const Output &output) { buildPoint(output); });
  }

  void buildPoint(const Output &output) {
    SmallVector<Value> point(origin);
    Value exists = b.boolean(true);
    for (int dimension = dimensions; dimension-- > 0;) {
      size_t axis = axisOf(dimension);
      Value end = forall.getEnds()[axis];
      Index index = b(origin[axis]) + output.position[dimension];
      point[axis] = named(nameOf(forall.getBody()->getArgument(axis)), index);
      std::optional<int64_t> trips = tripsOf(forall.getBegins()[axis], end);
      if (dimension != plan.stream && (!trips || *trips % plan.tile(dimension) != 0))
        exists = b.both(exists, index < end);
    }
    b.when(exists, [&] {
      IRMapping copies;
      copies.map(forall.getBody()->getArguments(), point);
      for (Operation &op : *forall.getBody())
        b.clone(op, copies);
      redirectReads(copies, output);
    });
  }

  void redirectReads(const IRMapping &copies, const Output &output) {
    auto redirect = [&](Footprint::Use use, function_ref<Value(ir::ReadOp)> read) {
      auto copy = copies.lookup(use.read.getResult()).getDefiningOp<ir::ReadOp>();
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(copy);
      copy.replaceAllUsesWith(named(nameOf(copy), read(copy)));
      copy.erase();
    };
    for (auto [window, memory] : llvm::zip(plan.windows, windows))
      for (const Footprint::Use &use : window.footprint.uses)
        redirect(use, [&](ir::ReadOp) {
          std::optional<unsigned> axis = window.footprint.axisAlong(plan.stream);
          int64_t cell = axis ? use.offsets[*axis].low - window.reach.low : 0;
          return b.load(memory, slot(window, output, b(cell)));
        });
    for (auto [stage, memory] : llvm::zip(plan.stages, stages))
      for (const Footprint::Use &use : stage.footprint.uses)
        redirect(use, [&](ir::ReadOp copy) {
          return b.load(memory, cellOf(stage, positionsOf(stage, use, output, copy)));
        });
  }

  Builder &b;
  ir::ForallOp forall;
  const Plan &plan;
  ArrayRef<Value> origin;
  size_t rank;
  int dimensions;
  SmallVector<Index> threadIds;
  Index thread;
  /// The memory of each of the plan's windows and stages.
  SmallVector<Value> windows, stages;
  std::vector<std::function<void()>> pendingStores;
};

} // namespace

void buildTile(Builder &b, ir::ForallOp forall, const Plan &plan, ArrayRef<Value> origin,
               Index planes) {
  TileBuilder(b, forall, plan, origin).build(planes);
}

} // namespace hpk::compiler
