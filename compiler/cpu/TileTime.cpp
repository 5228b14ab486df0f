// TileTime: run several steps of a time loop on one block of the grid while it is in the cache.
//
//   for t { stencil; swap; source; receivers }
//     =>
//   for each few steps { for each phase { launch tiles: for each block: for t { ... } }; swaps }
//
// Each statement of each step trails the one before by its reach, its lag. Along an axis:
//
//      steps   \ / / / / / /|\ \ / / / / / /       Threads first take a trapezoid each, in slanted
//        ^      \ / / / / / | \ \ / / / / /        blocks from left to right. In a second phase
//        they |       trapezoid seam trapezoid          fill the seams, also the one of a periodic
//        axis.
//
// Two axes combine into four phases. No cell is computed twice, and the arrays are the program's
// own. Runs before MapToTiles, which makes rows of the statements inside the kernel.
#include "compiler/cpu/TimeTiles.h"
#include "compiler/ir/Annotations.h"
#include "compiler/stencil/LoopBody.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_TILETIME
#include "Passes.h.inc"

namespace {

/// So that they can be done block by block, as all else is.
void spellOutWholeArrayOps(scf::ForOp loop) {
  loop.walk([](Operation *op) {
    if (!isa<ir::ZeroOp, ir::CopyOp>(op))
      return;
    Builder b(op);
    Value to = op->getOperand(0);
    auto type = cast<ir::ArrayType>(to.getType());
    b.forall(nameOf(to), SmallVector<Value>(type.getRank(), b(0)), ir::extentsOf(to),
             [&](ValueRange cell) {
               b.write(to, cell,
                       isa<ir::CopyOp>(op) ? b.read(op->getOperand(1), cell)
                                           : b.zero(type.getValueType()));
             });
    op->erase();
  });
}

/// The cells begin..end of an axis.
struct Span {
  Index begin, end;
};

class TimeTiler {
public:
  TimeTiler(TimeLoop &time, const TimeTiles &tiles)
      : time(time), loop(time.loop), tiles(tiles), b(loop) {}

  void run() {
    moveHostWorkAhead(loop);
    for (auto declare : llvm::make_early_inc_range(loop.getOps<ir::DeclareOp>())) {
      for (OpOperand &extent : declare->getOpOperands())
        extent.set(hoist(b, extent.get(), loop));
      declare->moveBefore(loop);
    }
    for (unsigned axis = 0; axis < time.axes; ++axis)
      axes.push_back({domainOf(axis), tiles.lags[axis]});

    Index first = b(loop.getLowerBound()), steps = (b(loop.getUpperBound()) - first).max(1);
    Index threads = b(ir::ThreadsOp::create(b).getResult());
    // Passes of equal depth, and no deeper than leaves room for two trapezoids.
    Index deepest = b(tiles.depth);
    if (!loop->hasAttr(timeTileDirective))
      deepest =
          deepest.min(axes[0].length() / std::max<int64_t>(4 * axes[0].lags.perStep, 1)).max(1);
    Index depth =
        loop->hasAttr(timeTileDirective) ? deepest : steps.ceilDiv(steps.ceilDiv(deepest));
    chooseBlocks();

    b.loop("first_step", first, loop.getUpperBound(), depth, [&](Index step) {
      firstStep = step;
      stepCount = (b(loop.getUpperBound()) - firstStep).min(depth);
      buildPhases(0, threads);
      b.loop("step", 0, stepCount, 1, [&](Index) {
        for (auto swap : loop.getOps<ir::SwapOp>())
          b.clone(*swap);
      });
    });
    loop.erase();
  }

private:
  struct Axis {
    Span domain;
    TimeLoop::Lags lags;
    /// Set as the loops are built, from the outside in.
    Value blockSize, isSeam, trapezoids, tileCount, tile, block;

    Index length() const { return (domain.end - domain.begin).max(0); }
  };

  /// Holds the range of every stage.
  Span domainOf(unsigned axis) {
    if (time.periods[axis])
      return {b(0), b(hoist(b, time.periods[axis], loop)).max(1)};
    Span domain{b(0), b(1)};
    for (const Stage &stage : time.stages)
      if (BlockArgument index = stage.anchors[axis].index) {
        LoopRange range = *rangeOf(index);
        Index begin = b(hoist(b, range.begin, loop)), end = b(hoist(b, range.end, loop));
        domain.begin = b(b.select(begin < end, domain.begin.min(begin), domain.begin));
        domain.end = b(b.select(begin < end, domain.end.max(end), domain.end));
      }
    return domain;
  }

  /// Every block looks at every source and receiver, so blocks grow where those are many.
  void chooseBlocks() {
    Index points = b(0);
    for (const Stage &stage : time.stages) {
      auto forall = dyn_cast<ir::ForallOp>(stage.op);
      if (!forall || llvm::any_of(stage.anchors, [](const Anchor &a) { return !!a.index; }) ||
          !llvm::all_of(forall->getOperands(), [&](Value v) { return isInvariant(v, loop); }))
        continue;
      Index own = b(1);
      for (auto [begin, end] : llvm::zip(forall.getBegins(), forall.getEnds()))
        own = own * (b(hoist(b, end, loop)) - hoist(b, begin, loop)).max(0);
      points = points + own;
    }
    SmallVector<Index> sizes = tiles.blockSizes(b, points);
    for (auto [axis, size] : llvm::zip(axes, sizes))
      axis.blockSize = size;
  }

  Index lastLag(const Axis &axis) {
    return b(stepCount) * axis.lags.perStep + *llvm::max_element(axis.lags.ofStage);
  }

  // The host

  void buildPhases(unsigned position, Index threads) {
    if (position == axes.size())
      return buildKernel();
    Axis &axis = axes[position];
    // A trapezoid must be wide enough to keep the seams on its two sides apart.
    Index narrowest = (lastLag(axis) * 2).max(tiles.narrowest[position]);
    Index trapezoids = (axis.length() / narrowest).min(threads).max(1);
    axis.trapezoids = trapezoids;
    Index seams = time.periods[position] ? trapezoids : trapezoids - 1;
    b.loop("phase", 0, seams.min(1) + 1, 1, [&](Index phase) {
      axis.isSeam = phase.equals(1);
      axis.tileCount = b.select(axis.isSeam, seams, trapezoids);
      buildPhases(position + 1, threads.ceilDiv(axis.tileCount));
    });
  }

  void buildKernel() {
    Index count = b(1);
    for (const Axis &axis : axes)
      count = count * axis.tileCount;
    auto main = cast<ir::ForallOp>(tiles.main->op);
    auto kernel = host::KernelOp::create(b, main.getLoc(), main.getLabel(),
                                         ValueRange{count, b(1), b(1)}, ArrayRef<int64_t>{1, 1, 1});
    for (const Stage &stage : time.stages)
      inheritAnnotations(kernel, stage.op);
    b.fill(kernel.getRegion(), 0, [&](ValueRange) {
      Index tile = b(gpu::BlockIdOp::create(b, gpu::Dimension::x).getResult());
      for (Axis &axis : axes) {
        axis.tile = tile % axis.tileCount;
        tile = tile / axis.tileCount;
      }
      buildBlocks(axes.size());
    });
    noteApplied(kernel, tiles.description);
  }

  // The kernel

  /// Where trapezoid `tile` begins, on a multiple of the lags' granule.
  Index border(unsigned position, Index tile) {
    const Axis &axis = axes[position];
    int64_t granule = tiles.granules[position];
    Index inner = axis.domain.begin + tile * (axis.length() / axis.trapezoids / granule * granule);
    return b(b.select(tile < axis.trapezoids, inner, axis.domain.end));
  }

  /// The first axis is innermost, so that the planes which a stencil shares follow each other.
  void buildBlocks(unsigned remaining) {
    if (remaining == 0) {
      b.loop("step", 0, stepCount, 1, [&](Index step) { buildStep(step); });
      return;
    }
    unsigned position = remaining - 1;
    Axis &axis = axes[position];
    Index begin = border(position, b(axis.tile));
    Index end = border(position, b(axis.tile) + 1) + lastLag(axis);
    b.loop("block", begin, b.select(axis.isSeam, begin + 1, end), axis.blockSize, [&](Index block) {
      axis.block = block;
      buildBlocks(position);
    });
  }

  /// The cells of this block for a stage with `lag`. A periodic axis's own seam has a second piece.
  Span spanOf(unsigned position, Index lag, Value isSecondPiece) {
    const Axis &axis = axes[position];
    bool wraps = !!time.periods[position];
    Index tile = b(axis.tile), block = b(axis.block);
    auto inset = [&](Value isEdge) { return wraps ? lag : b(b.select(isEdge, b(0), lag)); };
    Span trapezoid = {(border(position, tile) + inset(tile.equals(0))).max(block - lag),
                      (border(position, tile + 1) - inset((tile + 1).equals(axis.trapezoids)))
                          .min(block + axis.blockSize - lag)};

    Index middle = border(position, wraps ? tile : tile + 1);
    Span seam = {(middle - lag).max(axis.domain.begin), (middle + lag).min(axis.domain.end)};
    if (wraps)
      seam = {b(b.select(isSecondPiece, (axis.domain.end - lag).max(seam.end), seam.begin)),
              b(b.select(isSecondPiece, axis.domain.end, seam.end))};
    return {b(b.select(axis.isSeam, seam.begin, trapezoid.begin)),
            b(b.select(axis.isSeam, seam.end, trapezoid.end))};
  }

  void buildStep(Index step) {
    IRMapping copies;
    copies.map(loop.getInductionVar(), Value(step + firstStep));
    DenseMap<Value, Value> current;
    for (const Stage &stage : time.stages)
      for (const Stage::Touch &touch : stage.touches)
        if (Value &array = current[touch.origin]; !array) {
          SmallVector<Value> cycle = time.cycleOf(touch.origin);
          array = cycle.size() == 1
                      ? cycle[0]
                      : named(nameOf(touch.origin),
                              ir::PickOp::create(b, step % int64_t(cycle.size()), cycle[0],
                                                 ArrayRef(cycle).drop_front()));
        }
    for (Operation &op : loop.getBody()->without_terminator())
      if (!isa<ir::SwapOp>(op))
        b.clone(op, copies);

    OpBuilder::InsertionGuard guard(b);
    for (auto [number, stage] : llvm::enumerate(time.stages)) {
      for (const Stage::Touch &touch : stage.touches)
        Access(copies.lookup(touch.access.op)).setArray(current[touch.origin]);
      b.setInsertionPoint(copies.lookup(stage.op));
      SmallVector<Span> spans;
      buildPieces(number, step, spans, [&] { confine(stage, spans, copies); });
    }
  }

  void buildPieces(size_t stage, Index step, SmallVector<Span> &spans, Builder::Body body) {
    unsigned position = spans.size();
    if (position == axes.size())
      return body();
    const Axis &axis = axes[position];
    auto buildPiece = [&](Index piece) {
      Index lag = step * axis.lags.perStep + axis.lags.ofStage[stage];
      spans.push_back(spanOf(position, lag, piece.equals(1)));
      b.when(spans.back().begin < spans.back().end, [&] { buildPieces(stage, step, spans, body); });
    };
    if (!time.periods[position])
      return buildPiece(b(0));
    Value hasTwo = b.both(axis.isSeam, b(axis.tile).equals(0));
    b.loop("piece", 0, b.select(hasTwo, b(2), b(1)), 1, buildPiece);
  }

  /// Moves the copy of a stage to the builder, and leaves it only the points anchored in `spans`.
  void confine(const Stage &stage, ArrayRef<Span> spans, const IRMapping &copies) {
    Operation *copy = copies.lookup(stage.op);
    copy->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    b.setInsertionPoint(copy);
    for (auto [anchor, span] : llvm::zip(stage.anchors, spans))
      if (anchor.index) {
        auto forall = cast<ir::ForallOp>(copy);
        OpOperand &begin = forall.getBeginsMutable()[anchor.index.getArgNumber()];
        OpOperand &end = forall.getEndsMutable()[anchor.index.getArgNumber()];
        begin.set(span.begin.max(begin.get()));
        end.set(span.end.min(end.get()));
      }
    if (llvm::all_of(stage.anchors, [](const Anchor &anchor) { return !!anchor.index; }))
      return;

    Block &body = copy->getRegion(0).front();
    Operation *last = lastAnchorOp(stage);
    Block::iterator rest = last ? std::next(copies.lookup(last)->getIterator()) : body.begin();
    b.setInsertionPoint(&body, rest);
    Value isOurs = b.boolean(true);
    for (auto [anchor, span, axis] : llvm::zip(stage.anchors, spans, axes)) {
      if (anchor.index)
        continue;
      Index cell = b(anchor.form.constant);
      for (auto [term, factor] : anchor.form.terms)
        cell = cell + b(copies.lookupOrDefault(term)) * factor;
      if (anchor.folding)
        cell = b(ir::FoldOp::create(b, *anchor.folding, cell, b(anchor.extent).max(1)).getResult());
      // Some block must run a point outside the grid too, if only to report it.
      cell = cell.min(axis.domain.end - 1).max(axis.domain.begin);
      isOurs = b.both(isOurs, b.both(cell >= span.begin, cell < span.end));
    }
    Block *guarded = scf::IfOp::create(b, isOurs, /*withElseRegion=*/false).thenBlock();
    guarded->getOperations().splice(guarded->begin(), body.getOperations(), rest, body.end());
  }

  TimeLoop &time;
  scf::ForOp loop;
  const TimeTiles &tiles;
  Builder b;
  SmallVector<Axis> axes;
  Value firstStep, stepCount;
};

struct TileTime : impl::TileTimeBase<TileTime> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> loops;
    getOperation().walk([&](Operation *op) {
      if (isa<scf::ForOp, scf::WhileOp>(op) &&
          (!ir::launchAround(op) || op->hasAttr(timeTileDirective)))
        loops.push_back(op);
    });
    for (Operation *loop : loops) {
      auto directive = loop->getAttrOfType<IntegerAttr>(timeTileDirective);
      if (directive && directive.getInt() == 1)
        continue;
      std::string obstacle = tile(loop);
      if (obstacle.empty())
        continue;
      if (directive) {
        (void)refuse(loop, "`@time_tile` cannot be honoured: " + obstacle);
        return signalPassFailure();
      }
      // An inner loop has said all that there is to say of its statements.
      if (!loop->walk([&](LoopLikeOpInterface inner) {
                 return inner != loop && !ir::launchAround(inner) ? WalkResult::interrupt()
                                                                  : WalkResult::advance();
               })
               .wasInterrupted())
        noteDeclined(loop, "temporal blocking: " + obstacle);
    }
  }

  /// Returns why not, if it did not.
  std::string tile(Operation *original) {
    if (ir::launchAround(original))
      return "no statement in it sweeps a grid";
    if (isa<scf::WhileOp>(original))
      return "the number of steps is not known when the loop begins";
    auto loop = cast<scf::ForOp>(OpBuilder(original).clone(*original));
    spellOutWholeArrayOps(loop);
    TimeLoop time(loop, TimeTiles::maxAxes);
    std::optional<TimeTiles> tiles;
    if (time.obstacle.empty())
      tiles.emplace(time, cacheBytes);
    std::string obstacle = tiles ? tiles->obstacle : time.obstacle;
    if (obstacle.empty())
      TimeTiler(time, *tiles).run();
    (obstacle.empty() ? original : loop)->erase();
    return obstacle;
  }
};

} // namespace
} // namespace hpk::compiler
