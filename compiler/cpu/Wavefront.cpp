#include "compiler/cpu/Wavefront.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/Host.h"
#include "compiler/select/Choices.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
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

/// So that they still make sense among those of other statements.
void nameSubjectInNotes(Operation *statement) {
  for (StringRef list : {appliedNotes, declinedNotes})
    if (auto notes = dyn_cast_or_null<ArrayAttr>(statement->removeAttr(list)))
      for (StringRef note : notes.getAsValueRange<StringAttr>())
        (list == appliedNotes ? noteApplied : noteDeclined)(
            statement, note + " (for the statement at " + positionOf(statement->getLoc()) + ")");
}

/// The cells begin..end of an axis.
struct Span {
  Index begin, end;
};

class Wavefront {
public:
  Wavefront(TimeLoop &time, const TimeTiles &tiles)
      : time(time), loop(time.loop), tiles(tiles), b(loop) {}

  void run() {
    moveHostWorkAhead(loop);
    // A declaration may fail, so it waits for the first step.
    if (holdsAny<ir::DeclareOp>(loop)) {
      b.guard(b(loop.getLowerBound()) < loop.getUpperBound(), loop->getIterator(),
              std::next(loop->getIterator()));
      b.setInsertionPoint(loop);
    }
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
    Index depth = deepest;
    if (!loop->hasAttr(timeTileDirective))
      depth = steps.ceilDiv(steps.ceilDiv(deepest)).ceilDiv(tiles.cycle) * tiles.cycle;
    chooseBlocks(steps);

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
    /// Set as the loops are built, from the outside in. `isCut` is 0 if one block holds the whole
    /// axis, which then needs no lag, and otherwise 1.
    Value blockSize, isCut, isSeam, trapezoids, tileCount, tile, block;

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
  void chooseBlocks(Index steps) {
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
    SmallVector<Index> sizes = tiles.blockSizes(b, points, axes.back().length(), steps);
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
    Value isWhole = b.both(trapezoids.equals(1), b(axis.blockSize) >= axis.length());
    axis.isCut = b.select(isWhole, b(0), b(1));
    Index seams = (time.periods[position] ? trapezoids : trapezoids - 1) * axis.isCut;
    // A seam along the second axis would need every slice of a temporary again.
    if (position == 1)
      rolls = b.both(b.both(seams.equals(0), (b(stepCount) % tiles.cycle).equals(0)),
                     b(tiles.band) >= axes[0].blockSize);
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
    for (const Stage &stage : time.stages) {
      if (time.stages.size() > 1)
        nameSubjectInNotes(stage.op);
      inheritAnnotations(kernel, stage.op);
    }
    b.fill(kernel.getRegion(), 0, [&](ValueRange) {
      Index tile = b(gpu::BlockIdOp::create(b, gpu::Dimension::x).getResult());
      for (Axis &axis : axes) {
        axis.tile = tile % axis.tileCount;
        tile = tile / axis.tileCount;
      }
      buildBands();
    });
    for (const std::string &note : tiles.notes)
      noteApplied(kernel, note);
    if (tiles.shortList)
      recordShortList(kernel, *tiles.shortList);
  }

  // The kernel

  /// Where trapezoid `tile` begins, on a multiple of the lags' granule.
  Index border(unsigned position, Index tile) {
    const Axis &axis = axes[position];
    int64_t granule = tiles.granules[position];
    Index inner = axis.domain.begin + tile * (axis.length() / axis.trapezoids / granule * granule);
    return b(b.select(tile < axis.trapezoids, inner, axis.domain.end));
  }

  /// Where the blocks of this tile begin along an axis. A seam is one block.
  Span blocksAlong(unsigned position) {
    const Axis &axis = axes[position];
    Index begin = border(position, b(axis.tile));
    Index end = border(position, b(axis.tile) + 1) + lastLag(axis) * axis.isCut;
    return {begin, b(b.select(axis.isSeam, begin + 1, end))};
  }

  /// While temporaries roll, the front moves on by no more than their window holds.
  void buildBands() {
    Span all = blocksAlong(0);
    if (tiles.rolling.empty())
      return buildBlocks(all);
    const Axis &axis = axes[0];
    Value isRolling = b.both(rolls, b.negate(axis.isSeam));
    Span own = insetTrapezoid(0, lastLag(axis) + tiles.reach);
    // Points may lie below 0, but no slice does.
    Index first = own.begin.max(0);
    rolled = {first, b(b.select(isRolling, own.end, first))};
    Index band = b(b.select(isRolling, b(tiles.band) / axis.blockSize * axis.blockSize,
                            (all.end - all.begin).max(1)));
    b.loop("band", all.begin, all.end, band,
           [&](Index begin) { buildBlocks({begin, (begin + band).min(all.end)}); });
  }

  /// The first axis is innermost, so that the planes which a stencil shares follow each other.
  void buildBlocks(Span band) {
    auto loopOver = [&](Axis &axis, Span span, Builder::Body body) {
      b.loop("block", span.begin, span.end, axis.blockSize, [&](Index block) {
        axis.block = block;
        body();
      });
    };
    auto buildStrip = [&] {
      loopOver(axes[0], band,
               [&] { b.loop("step", 0, stepCount, 1, [&](Index step) { buildStep(step); }); });
    };
    if (axes.size() == 1)
      return buildStrip();
    loopOver(axes[1], blocksAlong(1), buildStrip);
  }

  /// This tile's cells, less `inset` on each side that has a seam.
  Span insetTrapezoid(unsigned position, Index inset) {
    const Axis &axis = axes[position];
    Index tile = b(axis.tile);
    auto unless = [&](Value isEdge) {
      return time.periods[position] ? inset : b(b.select(isEdge, b(0), inset));
    };
    return {border(position, tile) + unless(tile.equals(0)),
            border(position, tile + 1) - unless((tile + 1).equals(axis.trapezoids))};
  }

  /// The cells of this block for a stage with `lag`. A periodic axis's own seam has a second piece.
  Span spanOf(unsigned position, Index lag, Value isSecondPiece) {
    const Axis &axis = axes[position];
    bool wraps = !!time.periods[position];
    Index tile = b(axis.tile), block = b(axis.block);
    Span own = insetTrapezoid(position, lag);
    Span trapezoid = {own.begin.max(block - lag), own.end.min(block + axis.blockSize - lag)};

    Index middle = border(position, wraps ? tile : tile + 1);
    Span seam = {(middle - lag).max(axis.domain.begin), (middle + lag).min(axis.domain.end)};
    if (wraps)
      seam = {b(b.select(isSecondPiece, (axis.domain.end - lag).max(seam.end), seam.begin)),
              b(b.select(isSecondPiece, axis.domain.end, seam.end))};
    return {b(b.select(axis.isSeam, seam.begin, trapezoid.begin)),
            b(b.select(axis.isSeam, seam.end, trapezoid.end))};
  }

  /// The cells that go by the name `array` when a step begins.
  Value arrayAt(Index step, Value array) {
    SmallVector<Value> cycle = time.cycleOf(array);
    Index position = step % std::ssize(cycle);
    if (cycle.size() > 1)
      array = ir::PickOp::create(b, position, cycle[0], ArrayRef(cycle).drop_front());
    Value isTemporary;
    for (auto [own, cells] : llvm::enumerate(cycle))
      if (llvm::is_contained(tiles.rolling, cells))
        isTemporary =
            b.either(isTemporary ? isTemporary : b.boolean(false), position.equals(int64_t(own)));
    if (!isTemporary)
      return array;
    return ir::RollOp::create(b, array, cast<ir::ArrayType>(array.getType()).getRank() - time.rank,
                              tiles.window, rolled->begin,
                              b.select(isTemporary, rolled->end, rolled->begin));
  }

  void buildStep(Index step) {
    IRMapping copies;
    copies.map(loop.getInductionVar(), Value(step + firstStep));
    DenseMap<Value, Value> current;
    for (const Stage &stage : time.stages)
      for (const Stage::Touch &touch : stage.touches)
        if (Value &array = current[touch.origin]; !array)
          array = named(nameOf(touch.origin), arrayAt(step, touch.origin));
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
      Index lag = (step * axis.lags.perStep + axis.lags.ofStage[stage]) * axis.isCut;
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
        cell = b(ir::FoldOp::create(b, *anchor.folding, cell,
                                    b(copies.lookupOrDefault(anchor.extent)).max(1))
                     .getResult());
      // Some block must run a point outside the grid too, if only to report it.
      cell = cell.min(axis.domain.end - 1).max(axis.domain.begin);
      isOurs = b.both(isOurs, b.both(cell >= span.begin, cell < span.end));
    }
    b.guard(isOurs, rest, body.end());
  }

  TimeLoop &time;
  scf::ForOp loop;
  const TimeTiles &tiles;
  Builder b;
  SmallVector<Axis> axes;
  Value firstStep, stepCount;
  /// Whether temporaries roll in this pass, and which of their slices do in this tile.
  Value rolls;
  std::optional<Span> rolled;
};

} // namespace

std::string replaceByWavefront(scf::ForOp loop, TimeTiles::Purpose purpose, int64_t cacheBytes) {
  spellOutWholeArrayOps(loop);
  TimeLoop time(loop, TimeTiles::maxAxes);
  std::optional<TimeTiles> tiles;
  if (time.obstacle.empty())
    tiles.emplace(time, purpose, cacheBytes);
  std::string obstacle = tiles ? tiles->obstacle : time.obstacle;
  if (obstacle.empty())
    Wavefront(time, *tiles).run();
  else
    loop.erase();
  return obstacle;
}

} // namespace hpk::compiler
