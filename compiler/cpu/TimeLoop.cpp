#include "compiler/cpu/TimeLoop.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Facts.h"
#include "compiler/analysis/LoopBody.h"

#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {

/// Further than this, a read is no neighbour's.
constexpr int64_t maxReach = 64;
/// All become one kernel, and the time to compile that grows with the square of its length.
constexpr size_t maxStages = 32;

static std::string placeOf(Operation *statement) {
  return "the statement at " + positionOf(statement->getLoc());
}

bool TimeLoop::decline(const Twine &why) {
  obstacle = why.str();
  return false;
}

TimeLoop::TimeLoop(scf::ForOp loop, unsigned maxAxes) : obstacle(whyBoundToHost(loop)), loop(loop) {
  if (!obstacle.empty() || !findStages() || !findRank())
    return;
  axes = std::min(rank, maxAxes);
  periods.resize(axes);
  for (unsigned axis = 0; axis < axes; ++axis) {
    if (!llvm::all_of(stages, [&](Stage &stage) { return anchor(stage, axis); }) ||
        !llvm::all_of(stages, [&](Stage &stage) { return isWithinPeriod(stage, axis); }))
      return;
  }
  (void)llvm::all_of(stages, [&](const Stage &stage) { return canGuard(stage); });
}

bool TimeLoop::findStages() {
  llvm::SetVector<Value> evolving = changedArrays(loop);
  for (Value array : evolving)
    origins[array] = array;
  loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<ir::SwapOp, ir::DeclareOp>(op) && op->getParentOp() != loop)
      decline("under a condition, it has a `swap`, a `var` array, or a statement that reads "
              "neighbours of the cells it writes");
    else if (auto swap = dyn_cast<ir::SwapOp>(op))
      std::swap(origins.find(swap.getFirst())->second, origins.find(swap.getSecond())->second);
    else if (isa<ir::DeclareOp>(op) &&
             !llvm::all_of(op->getOperands(), [&](Value n) { return isInvariant(n, loop); }))
      decline("an array changes its shape from step to step");
    if (!isa<ir::ForallOp, ir::SerialOp>(op))
      return WalkResult::advance();

    Stage &stage = stages.emplace_back(Stage{op});
    for (Access access : Access::under(op))
      if (evolving.contains(access.array()) && !(access.asWrite() && keepsRecord(access, loop)))
        stage.touches.push_back({access, origins[access.array()]});
    return WalkResult::skip();
  });
  if (stages.size() > maxStages)
    decline("it has more than " + Twine(maxStages) + " statements");
  return obstacle.empty();
}

/// The most trailing axes along which one statement sweeps an array that it writes.
bool TimeLoop::findRank() {
  for (const Stage &stage : stages)
    for (const Stage::Touch &touch : stage.touches) {
      unsigned swept = 0, all = touch.access.rank();
      while (swept < all && asShift(touch.access.index(all - 1 - swept), stage.op))
        ++swept;
      if (touch.access.asWrite())
        rank = std::max(rank, std::min(swept, 3U));
    }
  if (rank == 0)
    return decline("no statement in it sweeps a grid");
  for (const Stage &stage : stages)
    for (const Stage::Touch &touch : stage.touches)
      if (touch.access.rank() < rank)
        return decline("`" + touch.access.label() + "` changes, but has fewer axes than the grid");
  return true;
}

bool TimeLoop::anchor(Stage &stage, unsigned axis) {
  Anchor &anchor = stage.anchors.emplace_back();
  for (Stage::Touch &touch : stage.touches) {
    Linear index = linearize(touch.access.index(touch.access.rank() - rank + axis));
    if (&touch == &stage.touches.front()) {
      anchor.form = index;
      if (std::optional<Shift> shift =
              asShift(touch.access.index(touch.access.rank() - rank + axis), stage.op)) {
        anchor.index = shift->index;
        anchor.form.constant = 0;
      }
    }
    std::optional<int64_t> offset = (index - anchor.form).asConstant();
    if (!offset || std::abs(*offset) > maxReach)
      return decline(placeOf(stage.op) + " touches cells of `" + touch.access.label() +
                     "` that are no fixed neighbours of each other");
    touch.reach.emplace_back(*offset, *offset);
  }

  if (anchor.index) {
    auto forall = cast<ir::ForallOp>(stage.op);
    unsigned own = anchor.index.getArgNumber();
    if (!isInvariant(forall.getBegins()[own], loop) || !isInvariant(forall.getEnds()[own], loop))
      return decline("the range of " + placeOf(stage.op) + " moves from step to step");
  }
  return allowForFolding(stage, axis);
}

/// A folded index lands no further from the anchor than it aimed, but on either side.
bool TimeLoop::allowForFolding(Stage &stage, unsigned axis) {
  Anchor &anchor = stage.anchors[axis];
  auto axisOf = [&](const Stage::Touch &touch) { return touch.access.rank() - rank + axis; };
  auto giveUp = [&](const Stage::Touch &touch) {
    return decline(placeOf(stage.op) + " reads `" + touch.access.label() +
                   "` beyond an edge that is not the grid's");
  };

  for (Stage::Touch &touch : stage.touches) {
    if (!touch.access.folds(axisOf(touch)))
      continue;
    auto folding = static_cast<ir::Folding>(touch.access.rule(axisOf(touch)));
    Value extent = touch.access.extent(axisOf(touch));
    int64_t distance = std::abs(touch.reach[axis].first);
    if (folding == ir::Folding::Periodic) {
      if (periods[axis] && !isSameIndex(periods[axis], extent))
        return giveUp(touch);
      periods[axis] = extent;
    }
    if (anchor.index) {
      // Staggered arrays are a cell or two short of each other.
      constexpr int64_t slack = 2;
      Facts facts;
      Facts::Form index = facts.formOf(anchor.index), bound = facts.formOf(extent);
      bool isInside = facts.provesInside(index, bound);
      bound[0] += slack;
      if (!facts.provesLess(Facts::constant(-1 - slack), index) || !facts.provesLess(index, bound))
        return giveUp(touch);
      distance += isInside ? 0 : 2 * slack;
    } else {
      anchor.folding = folding;
      anchor.extent = extent;
    }
    touch.reach[axis] = {-distance, distance};
  }

  // A folded anchor is near its cells only if all of them fold alike.
  for (Stage::Touch &touch : stage.touches)
    if (anchor.folding &&
        (static_cast<ir::Folding>(touch.access.rule(axisOf(touch))) != anchor.folding ||
         !isSameIndex(touch.access.extent(axisOf(touch)), anchor.extent)))
      return giveUp(touch);
  return true;
}

bool TimeLoop::isWithinPeriod(const Stage &stage, unsigned axis) {
  if (!periods[axis] || !stage.anchors[axis].index)
    return true;
  Facts facts;
  Facts::Form index = facts.formOf(stage.anchors[axis].index), period = facts.formOf(periods[axis]);
  return facts.provesInside(index, period) ||
         decline(placeOf(stage.op) + " runs past the end of a periodic axis");
}

Operation *lastAnchorOp(const Stage &stage) {
  Operation *last = nullptr;
  for (const Anchor &anchor : stage.anchors)
    for (Value term : llvm::make_first_range(anchor.form.terms))
      if (Operation *op = term.getDefiningOp(); op && op->getParentOp() == stage.op)
        last = !last || last->isBeforeInBlock(op) ? op : last;
  return last;
}

/// Each block tests every point of a stage that has no range along some axis. So the anchor must be
/// known before the point does anything, and the points must be few.
bool TimeLoop::canGuard(const Stage &stage) {
  Block &body = stage.op->getRegion(0).front();
  if (axes == 2 && stage.anchors[0].index && stage.anchors[0].index == stage.anchors[1].index)
    return decline(placeOf(stage.op) + " runs along a diagonal");
  for (const Anchor &anchor : stage.anchors)
    for (Value term : llvm::make_first_range(anchor.form.terms)) {
      if (anchor.index || isDefinedOutside(term, stage.op))
        continue;
      std::optional<LoopRange> range = rangeOf(term);
      bool isFromData =
          !range && (isInvariant(term, stage.op) || body.getNumArguments() == 0 ||
                     llvm::any_of(Access::under(stage.op), [&](Access read) {
                       return read.asRead() && dependsOn(term, read.asRead(), stage.op);
                     }));
      if (term.getParentBlock() != &body ||
          !(range ? hasFewPoints(range->begin, range->end) : isFromData))
        return decline(placeOf(stage.op) + " sweeps the grid with strides or ragged ranges");
    }

  Operation *last = lastAnchorOp(stage);
  auto isEarly = [&](Operation *op) {
    return last && !last->isBeforeInBlock(body.findAncestorOpInBlock(*op));
  };
  if (llvm::any_of(stage.touches, [&](auto &touch) { return isEarly(touch.access.op); }) ||
      llvm::any_of(Access::under(stage.op), [&](Access a) { return a.asWrite() && isEarly(a.op); }))
    return decline("where " + placeOf(stage.op) + " works depends on the grid itself");
  return true;
}

SmallVector<Value> TimeLoop::cycleOf(Value array) const {
  SmallVector<Value> cycle = {array};
  while (origins.at(cycle.back()) != array)
    cycle.push_back(origins.at(cycle.back()));
  return cycle;
}

TimeLoop::Lags TimeLoop::lagsAlong(unsigned axis, int64_t granule) const {
  // The furthest that two points can lie apart and still touch one cell, at least one by writing.
  auto distance = [&](const Stage &earlier, const Stage &later, bool inOneStep) {
    std::optional<int64_t> furthest;
    for (const Stage::Touch &a : earlier.touches) {
      SmallVector<Value> aliases = inOneStep ? SmallVector<Value>{a.origin} : cycleOf(a.origin);
      for (const Stage::Touch &b : later.touches)
        if ((a.access.asWrite() || b.access.asWrite()) && llvm::is_contained(aliases, b.origin))
          furthest = std::max({furthest.value_or(0), a.reach[axis].second - b.reach[axis].first,
                               b.reach[axis].second - a.reach[axis].first});
    }
    return furthest ? std::optional<int64_t>(llvm::alignTo(*furthest, granule)) : furthest;
  };

  Lags lags;
  lags.ofStage.resize(stages.size());
  for (size_t later = 0; later < stages.size(); ++later)
    for (size_t earlier = 0; earlier < later; ++earlier)
      if (std::optional<int64_t> gap = distance(stages[earlier], stages[later], true))
        lags.ofStage[later] = std::max(lags.ofStage[later], lags.ofStage[earlier] + *gap);
  for (size_t earlier = 0; earlier < stages.size(); ++earlier)
    for (size_t later = 0; later < stages.size(); ++later)
      if (std::optional<int64_t> gap = distance(stages[earlier], stages[later], false))
        lags.perStep = std::max(lags.perStep, lags.ofStage[earlier] + *gap - lags.ofStage[later]);
  return lags;
}

} // namespace hpk::compiler
