// OverlapTimeTiles: run several steps of a time loop in one launch.
//
//   scf.for %t = 0 to %steps {                 scf.for %t = 0 to %steps step 6 {
//     %next = hpk.declare                        %next = hpk.declare
//     hpk.forall { %next = f(%u) }       =>      host.kernel { steps %t to min(%t + 6, %steps) }
//     hpk.swap %u, %next                         hpk.swap %u, %next
//   }                                          }
//
// A workgroup loads a tile with a halo, takes it through all those steps on chip, and stores its
// core. Tiles overlap, so they need nothing from each other, at the price of computing the halo
// more than once. Runs after ResolveHazards, whose second buffers become registers.
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/analysis/Uses.h"
#include "compiler/gpu/Components.h"
#include "compiler/gpu/TimeTileCost.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/WholeArrays.h"
#include "compiler/select/Choices.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/FormatVariadic.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_OVERLAPTIMETILES
#include "Passes.h.inc"

namespace {

using llvm::formatv;

constexpr int64_t maxChosenDepth = 12;
/// The model is rough, so it must promise a clear gain.
constexpr double requiredGain = 1.25;
/// Tiles overlap, so none can be written in place. Unasked, the copies may take this much.
constexpr int64_t maxExtraGibibytes = 2;
/// Every tile searches all sources and receivers: unasked, about two for each thread.
constexpr int64_t maxPoints = 1024;

LogicalResult decline(Operation *loop, const Twine &why) {
  if (auto asked = loop->getAttrOfType<IntegerAttr>(timeTileDirective); asked && asked.getInt() > 1)
    return refuse(loop, "`@time_tile` cannot be honoured: " + why);
  noteDeclined(loop, "temporal blocking: " + why);
  return success();
}

/// Moves the scalars that all steps have in common in front of the loop, which stores none.
void hoistInvariants(scf::ForOp loop) {
  loop.getBody()->walk([&](Operation *op) {
    bool isScalar = isa<memref::LoadOp>(op) || (isPure(op) && op->getNumResults() == 1);
    auto isInside = [&](Operation *inner) {
      return llvm::any_of(inner->getOperands(), [&](Value operand) {
        return isDefinedOutside(operand, op) && !isDefinedOutside(operand, loop);
      });
    };
    bool varies = !isScalar || ir::launchAround(op) || op->getParentOfType<host::KernelOp>();
    if (!varies)
      op->walk([&](Operation *inner) { varies |= isInside(inner); });
    if (!varies)
      op->moveBefore(loop);
  });
}

/// What unasked blocking needs of the sizes, which the host tests if they are open.
struct Proviso {
  Value holds;
  std::string otherwise;
};

Proviso copiesAreSmall(Builder &b, const Step &step) {
  int64_t more = 0;
  for (const Field &field : step.fields)
    more += field.lasts ? field.evolves : -1;
  Index bytes = b(0);
  for (Value array : more > 0 ? step.results() : llvm::SetVector<Value>())
    bytes = bytes + buildBytes(b, array);
  return {b(maxExtraGibibytes << 30) >= bytes,
          formatv("second copies of its arrays would take more than {0} GiB", maxExtraGibibytes)};
}

Proviso pointsAreFew(Builder &b, const Step &step) {
  Index all = b(0);
  for (const auto &[op, statement] : step.statements) {
    auto forall = dyn_cast<ir::ForallOp>(op);
    if (!forall || statement.kind == Statement::Kind::Stencil)
      continue;
    Index points = b(1);
    for (auto [begin, end] : llvm::zip(forall.getBegins(), forall.getEnds())) {
      bool isFixed = isDefinedOutside(begin, step.loop) && isDefinedOutside(end, step.loop);
      Index count = isFixed ? (b(end) - begin).min(maxPoints + 1) : b(maxPoints + 1);
      points = (points * count.max(0)).min(maxPoints + 1);
    }
    all = all + points;
  }
  return {b(maxPoints) >= all,
          formatv("every tile would search more than {0} sources and receivers", maxPoints)};
}

class LoopTiler {
public:
  LoopTiler(scf::ForOp loop, const Target &target)
      : loop(loop), target(target), asked(loop->getAttrOfType<IntegerAttr>(timeTileDirective)) {}

  LogicalResult run() {
    if (mostSteps(asked ? asked.getInt() : maxChosenDepth) < 2)
      return success();
    if (std::string why = findObstacle(); !why.empty())
      return decline(loop, why);
    hoistInvariants(loop);

    // Each guess at the grid is tried on a copy of the loop.
    std::string obstacle = "the arrays that change must share a grid of at most 3 axes", verdict;
    for (unsigned rank : gridRanksOf(loop)) {
      auto copy = cast<scf::ForOp>(OpBuilder(loop->getNextNode()).clone(*loop));
      unrollComponents(copy, rank);
      Step step(copy, rank);
      if (!step.obstacle.empty())
        obstacle = step.obstacle;
      else if (verdict = tryTiling(step); verdict.empty())
        return success();
      copy.erase();
    }
    return decline(loop, verdict.empty() ? obstacle : verdict);
  }

private:
  int64_t mostSteps(int64_t depth) {
    return std::min(depth, tripsOf(loop.getLowerBound(), loop.getUpperBound()).value_or(depth));
  }

  std::string findObstacle() {
    if (loop.getNumResults() != 0)
      return "the loop carries a scalar";
    if (stateOf(loop).empty())
      return "no array goes from one step to the next";
    if (!asked && llvm::any_of(statementsUnder(loop), hasDirectives))
      return "a statement has directives of its own";
    return whyBoundToHost(loop);
  }

  std::vector<TimeTile> tilesToRank(const TimeTileCost &cost) {
    if (!asked)
      return cost.fitting(2, mostSteps(maxChosenDepth), preferredLdsBytes(target));
    std::vector<TimeTile> tiles;
    for (int64_t depth = mostSteps(asked.getInt()); depth > 1 && tiles.empty(); --depth)
      tiles = cost.fitting(depth, depth, target.ldsBytesPerWorkgroup);
    return tiles;
  }

  /// Returns why not, or else puts the step's loop, tiled, in the place of the original.
  std::string tryTiling(const Step &step) {
    TimeTileCost cost(step, target);
    std::vector<TimeTile> tiles = tilesToRank(cost);
    if (tiles.empty())
      return "no tile that fits the chip has room for the halo of two steps";
    double gain = *llvm::max_element(
        llvm::map_to_vector(tiles, [&](const TimeTile &tile) { return cost.gain(tile); }));
    if (!asked && gain < requiredGain)
      return formatv("with its halos it is modelled at {0:f2} times the speed", gain);

    Builder b(loop);
    SmallVector<Proviso> open;
    if (!asked)
      open = {copiesAreSmall(b, step), pointsAreFew(b, step)};
    llvm::erase_if(open, [](auto &each) { return matchPattern(each.holds, m_One()); });
    for (const Proviso &proviso : open)
      if (matchPattern(proviso.holds, m_Zero()))
        return proviso.otherwise + "; `@time_tile` allows that";

    SmallVector<Operation *> spare;
    for (const Field &field : step.fields)
      if (!field.lasts && isDefinedOutside(field.array, step.loop) &&
          !llvm::is_contained(spare, field.array.getDefiningOp()))
        spare.push_back(field.array.getDefiningOp());
    if (!open.empty())
      keepBoth(b, step.loop, open);
    shortList = choose(loop, newSite(loop, "time tiles"), cost.rank(tiles));
    rewrite(step, tiles[shortList.kept[0].number]);
    if (open.empty())
      loop.erase();
    llvm::for_each(spare, eraseIfUnused);
    return "";
  }

  void keepBoth(Builder &b, scf::ForOp tiled, ArrayRef<Proviso> provisos) {
    Value all = b.boolean(true);
    for (const Proviso &proviso : provisos) {
      all = b.both(all, proviso.holds);
      noteDeclined(loop, "temporal blocking: this kernel runs instead where " + proviso.otherwise);
    }
    auto choice = scf::IfOp::create(b, named("blocks_time", all), /*withElseRegion=*/true);
    tiled->moveBefore(choice.thenYield());
    loop->moveBefore(choice.elseYield());
  }

  /// Without a halo, no tile reads what another writes.
  static bool isInPlace(const Step &step, const TimeTile &tile) {
    return llvm::all_of(llvm::seq(step.rank),
                        [&](unsigned axis) { return tile.core(axis) == tile.size(axis); });
  }

  void rewrite(const Step &step, const TimeTile &tile) {
    scf::ForOp steps = step.loop;
    moveHostWorkAhead(steps);
    Builder b(steps);
    b.loop(
        "first_step", steps.getLowerBound(), steps.getUpperBound(), tile.depth, [&](Index first) {
          Value end = named("end_step", first + (b(steps.getUpperBound()) - first).min(tile.depth));
          DenseMap<Value, Value> next;
          for (Value array : step.results())
            next[array] = isInPlace(step, tile)
                              ? array
                              : b.declareArray(nameOf(array).str() + "_next",
                                               cast<ir::ArrayType>(array.getType()).getElement(),
                                               ir::extentsOf(array));
          explain(buildTimeTile(b, step, tile, target, first, end, next), step, tile);
          for (Value array : step.results())
            if (next[array] != array)
              ir::SwapOp::create(b, array, next[array]);
        });
    steps.erase();
  }

  void explain(host::KernelOp kernel, const Step &step, const TimeTile &tile) {
    for (Operation *statement : llvm::make_first_range(step.statements)) {
      inheritAnnotations(kernel, statement);
      if (hasDirectives(statement))
        noteDeclined(kernel, "a statement's own directives: `@time_tile` shapes the kernel");
    }
    recordShortList(kernel, shortList);
    SmallVector<int64_t> sizes, cores;
    for (unsigned axis = 0; axis < step.rank; ++axis) {
      sizes.push_back(tile.size(axis));
      cores.push_back(tile.core(axis));
    }
    noteApplied(kernel, formatv("temporal blocking: {0} steps a launch, on tiles of {1} cells in "
                                "registers and LDS, with a core of {2}",
                                tile.depth, describe(sizes), describe(cores)));
    if (asked && tile.depth < mostSteps(asked.getInt()))
      noteDeclined(kernel,
                   formatv("{0} steps a launch: their halo would fill a tile", asked.getInt()));
  }

  scf::ForOp loop;
  const Target &target;
  IntegerAttr asked;
  ShortList shortList;
};

struct OverlapTimeTiles : impl::OverlapTimeTilesBase<OverlapTimeTiles> {
  using Base::Base;

  void runOnOperation() override {
    Target gpu = findTarget(target);
    llvm::SetVector<Operation *> loops;
    getOperation().walk([&](ir::ForallOp forall) {
      Operation *nearest = forall->getParentOfType<LoopLikeOpInterface>();
      for (Operation *op = nearest; op; op = op->getParentOp())
        if (op == nearest || op->hasAttr(timeTileDirective))
          loops.insert(op);
    });
    for (Operation *loop : loops) {
      auto counted = dyn_cast<scf::ForOp>(loop);
      if (failed(counted ? LoopTiler(counted, gpu).run()
                         : decline(loop, "the host decides after each step whether to go on")))
        return signalPassFailure();
    }
  }
};

} // namespace
} // namespace hpk::compiler
