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
#include "compiler/gpu/TimeTile.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/FormatVariadic.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_OVERLAPTIMETILES
#include "Passes.h.inc"

namespace {

using llvm::formatv;

constexpr int64_t maxChosenDepth = 12;
/// With 16, NVIDIA's assembler spills to keep two workgroups on a unit.
constexpr int64_t maxCellsPerThread = 12;
/// The model is rough, so it must promise a clear gain.
constexpr double requiredGain = 1.25;
/// 64 lanes at 1.5 GHz, with a fused multiply-add as two. LDS serves a quarter of that.
constexpr double gigaOpsPerUnit = 192, opsPerLdsAccess = 4;

/// By rank. LDS lets few workgroups share a unit, so large ones come first.
const std::vector<Shape> workgroups[] = {
    {{256, 1, 1}}, {{64, 8, 1}, {128, 4, 1}, {64, 4, 1}}, {{32, 16, 1}}};

/// Times for one cell and one step, in the bytes that global memory would move meanwhile.
class CostModel {
public:
  CostModel(const Step &step, double opsPerByte) : step(step) {
    for (const auto &[op, statement] : step.statements) {
      if (statement.kind != Statement::Kind::Stencil || isOnFace(statement))
        continue;
      op->walk([&](Operation *inner) {
        if (inner->getNumResults() == 1 && !inner->getResultTypes()[0].isIndex() && isPure(inner))
          arithmetic += repeatsOf(inner) * double(registersOf(inner->getResultTypes()[0]));
      });
      llvm::SmallDenseSet<std::pair<Value, int>> moved;
      for (Access access : Access::under(op)) {
        if (access.asWrite())
          moved.insert({access.array(), 1});
        if (access.rank() == step.rank && (access.asRead() || access.asWrite().getAdds()))
          moved.insert({access.array(), 0});
      }
      for (auto [array, direction] : moved) {
        plainBytes += bytesOf(array);
        bytesInEachStep += step.fields.contains(array) ? 0 : bytesOf(array);
      }
      for (const Statement::Touch &touch : statement.touches)
        if (touch.isShared)
          ldsAccesses +=
              repeatsOf(touch.access.op) * double(registersOf(touch.access.type().getValueType()));
    }
    arithmetic /= opsPerByte;
    ldsAccesses *= opsPerLdsAccess / opsPerByte;
  }

  double plain() const { return plainBytes + arithmetic; }

  double tiled(const TimeTile &tile) const {
    double redundancy = 1, bytes = 0;
    for (unsigned axis = 0; axis < step.rank; ++axis)
      redundancy *= double(tile.size(axis)) / double(tile.core(axis));
    for (const auto &[array, field] : step.fields)
      bytes += field.lasts ? bytesOf(array) * (redundancy + field.evolves) : 0;
    return bytes / double(tile.depth) + redundancy * (arithmetic + ldsAccesses + bytesInEachStep);
  }

private:
  static bool isOnFace(const Statement &stencil) {
    return llvm::any_of(stencil.anchors, [](auto &anchor) { return !anchor.pointAxis; });
  }
  static double bytesOf(Value array) {
    return double(host::bytesOf(cast<ir::ArrayType>(array.getType()).getCellType()));
  }
  double repeatsOf(Operation *op) const {
    auto inner = op->getParentOfType<scf::ForOp>();
    if (inner == step.loop)
      return 1;
    return repeatsOf(inner) *
           double(tripsOf(inner.getLowerBound(), inner.getUpperBound()).value_or(100));
  }

  const Step &step;
  double arithmetic = 0, ldsAccesses = 0, plainBytes = 0, bytesInEachStep = 0;
};

LogicalResult decline(Operation *loop, const Twine &why) {
  if (auto asked = loop->getAttrOfType<IntegerAttr>(timeTileDirective); asked && asked.getInt() > 1)
    return refuse(loop, "`@time_tile` cannot be honoured: " + why);
  noteDeclined(loop, "temporal blocking: " + why);
  return success();
}

class LoopTiler {
public:
  LoopTiler(scf::ForOp loop, const GpuLimits &limits, double opsPerByte)
      : loop(loop), step(loop), limits(limits), opsPerByte(opsPerByte),
        asked(loop->getAttrOfType<IntegerAttr>(timeTileDirective)) {}

  LogicalResult run() {
    if (mostSteps(asked ? asked.getInt() : maxChosenDepth) < 2)
      return success();
    if (std::string why = findObstacle(); !why.empty())
      return decline(loop, why);
    CostModel cost(step, opsPerByte);
    std::optional<TimeTile> tile =
        asked ? deepest(cost) : cheapest(cost, 2, mostSteps(maxChosenDepth));
    if (!tile)
      return decline(loop, "no tile that fits the chip has room for the halo of two steps");
    if (double gain = cost.plain() / cost.tiled(*tile); !asked && gain < requiredGain)
      return decline(loop,
                     formatv("with its halos it is modelled at {0:f2} times the speed", gain));
    rewrite(*tile);
    return success();
  }

private:
  int64_t mostSteps(int64_t depth) {
    return std::min(depth, tripsOf(loop.getLowerBound(), loop.getUpperBound()).value_or(depth));
  }

  std::string findObstacle() {
    if (!step.obstacle.empty() || asked)
      return step.obstacle;
    if (llvm::any_of(llvm::make_first_range(step.statements), hasDirectives))
      return "a statement has directives of its own";
    // Tiles overlap, so none can be written in place.
    auto spare = llvm::count_if(step.fields, [](auto &field) { return !field.second.lasts; });
    if (int64_t more = int64_t(step.results().size()) - spare; more > 0)
      return formatv("it would take {0} more array{1}; `@time_tile` allows that", more,
                     more > 1 ? "s" : "");
    for (const auto &[op, statement] : step.statements)
      if (auto forall = dyn_cast<ir::ForallOp>(op);
          forall && statement.kind != Statement::Kind::Stencil &&
          !hasFewPoints(forall.getBegins(), forall.getEnds()))
        return "every tile would search all sources and receivers; `@time_tile` allows that";
    return "";
  }

  bool fits(const TimeTile &tile, int64_t ldsBytes) const {
    int64_t registers = 0;
    for (const auto &[array, field] : step.fields) {
      Type type = cast<ir::ArrayType>(array.getType()).getValueType();
      registers += tile.cellsPerThread * registersOf(type);
      ldsBytes -= field.isShared ? ldsBytesOf(tile.ldsShape(step, array), type) : 0;
    }
    return registers <= registersForCells && ldsBytes >= 0 &&
           llvm::product_of(tile.workgroup) <= limits.maxThreads &&
           llvm::all_of(llvm::seq(step.rank), [&](unsigned axis) { return tile.core(axis) > 0; });
  }

  std::optional<TimeTile> cheapest(const CostModel &cost, int64_t fewest, int64_t most) const {
    std::optional<TimeTile> best;
    int64_t ldsBytes = asked ? limits.ldsBytesPerWorkgroup : limits.preferredLdsBytes();
    for (int64_t depth = fewest; depth <= most; ++depth) {
      SmallVector<Step::Halo> halos = step.haloAfter(depth);
      for (const Shape &workgroup : workgroups[step.rank - 1]) {
        TimeTile tile{workgroup, maxCellsPerThread, depth, halos};
        while (tile.cellsPerThread > 0 && !fits(tile, ldsBytes))
          --tile.cellsPerThread;
        // Of two that cost much the same, the shallower and smaller spreads better over a small
        // grid.
        if (tile.cellsPerThread > 0 && (!best || cost.tiled(tile) < 0.95 * cost.tiled(*best)))
          best = tile;
      }
    }
    return best;
  }

  std::optional<TimeTile> deepest(const CostModel &cost) {
    for (int64_t depth = mostSteps(asked.getInt()); depth > 1; --depth)
      if (std::optional<TimeTile> tile = cheapest(cost, depth, depth))
        return tile;
    return std::nullopt;
  }

  /// The host still makes each step's checks, before the launch.
  void buildChecks(Builder &b, Value first, Value end, ArrayRef<Operation *> replaced) {
    b.loop("step", first, end, 1, [&](Index time) {
      IRMapping copies;
      copies.map(loop.getInductionVar(), Value(time));
      for (Operation *op : replaced)
        if (isPure(op) || step.checks.contains(op))
          b.clone(*op, copies);
    });
  }

  void rewrite(const TimeTile &tile) {
    SmallVector<Operation *> replaced;
    for (Operation &op : loop.getBody()->without_terminator())
      if (!step.invariants.contains(&op))
        replaced.push_back(&op);
    Builder b(loop);
    loop.setStep(b(tile.depth));
    b.setInsertionPoint(loop.getBody()->getTerminator());
    Value first = named("first_step", loop.getInductionVar());
    Value end = named("end_step", b(first) + (b(loop.getUpperBound()) - first).min(tile.depth));
    if (!step.checks.empty())
      buildChecks(b, first, end, replaced);

    DenseMap<Value, Value> next;
    for (Value array : step.results())
      next[array] =
          b.declareArray(nameOf(array).str() + "_next",
                         cast<ir::ArrayType>(array.getType()).getElement(), ir::extentsOf(array));
    host::KernelOp kernel = buildTimeTile(b, step, tile, limits, first, end, next);
    for (Value array : step.results())
      ir::SwapOp::create(b, array, next[array]);
    explain(kernel, tile);

    // A second buffer that the program declared may now be of no use.
    SmallVector<Operation *> spare;
    for (const auto &[array, field] : step.fields)
      if (!field.lasts && isDefinedOutside(array, loop))
        spare.push_back(array.getDefiningOp());
    for (Operation *op : llvm::reverse(replaced))
      op->erase();
    for (Operation *declaration : spare)
      if (llvm::all_of(declaration->getUsers(), llvm::IsaPred<ir::ZeroOp>)) {
        for (Operation *zero : llvm::make_early_inc_range(declaration->getUsers()))
          zero->erase();
        declaration->erase();
      }
  }

  void explain(host::KernelOp kernel, const TimeTile &tile) {
    for (Operation *statement : llvm::make_first_range(step.statements)) {
      inheritAnnotations(kernel, statement);
      if (hasDirectives(statement))
        noteDeclined(kernel, "a statement's own directives: `@time_tile` shapes the kernel");
    }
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
  Step step;
  const GpuLimits &limits;
  double opsPerByte;
  IntegerAttr asked;
};

struct OverlapTimeTiles : impl::OverlapTimeTilesBase<OverlapTimeTiles> {
  using Base::Base;

  void runOnOperation() override {
    GpuLimits limits{maxThreads,           *maxWorkgroups,  *maxShape,
                     ldsBytesPerWorkgroup, ldsBytesPerUnit, computeUnits};
    double opsPerByte = gigaOpsPerUnit * computeUnits / gigabytesPerSecond;
    llvm::SetVector<Operation *> loops;
    getOperation().walk([&](ir::ForallOp forall) {
      for (Operation *op = forall->getParentOp(); op; op = op->getParentOp())
        if (isa<scf::ForOp, scf::WhileOp>(op) &&
            (op == forall->getParentOp() || op->hasAttr(timeTileDirective)))
          loops.insert(op);
    });
    for (Operation *loop : loops) {
      auto counted = dyn_cast<scf::ForOp>(loop);
      if (failed(counted ? LoopTiler(counted, limits, opsPerByte).run()
                         : decline(loop, "the host decides after each step whether to go on")))
        return signalPassFailure();
    }
  }
};

} // namespace
} // namespace hpk::compiler
