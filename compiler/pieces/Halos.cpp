#include "compiler/pieces/Halos.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/pieces/Effects.h"

namespace hpk::compiler::pieces {

/// A halo is cut short here, which is beyond any array, so that sums of halos cannot wrap.
constexpr int64_t deepest = int64_t(1) << 48;

static bool isZeroAlong(const Halo &halo, unsigned axis) {
  return isZeroInteger(halo.sides[2 * axis]) && isZeroInteger(halo.sides[2 * axis + 1]);
}

Halos::Halos(const Sweep &sweep, const Grid &grid)
    : sweep(sweep), grid(grid), b(sweep.ops.front()) {
  reach = growth = none();
  llvm::SetVector<Value> changed;
  for (Operation *op : sweep.ops)
    changed.insert_range(changedArrays(op));
  changed.remove_if(
      [&](Value array) { return !grid.isField(array) || sweep.holds(array.getDefiningOp()); });
  for (Value field : changed)
    need(field, none());

  if (sweep.loop())
    walkBack(*sweep.loop().getBody());
  else
    llvm::for_each(llvm::reverse(sweep.ops), [&](Operation *op) { walkBack(op); });
  for (const auto &[field, halo] : needs)
    if (sweep.loop() && changed.contains(field))
      widen(growth, halo);
}

Halo Halos::none() { return {SmallVector<Value, 6>(2 * grid.axes.size(), b(0))}; }

void Halos::widen(Halo &halo, const Halo &other) {
  if (halo.sides.empty())
    halo.sides = other.sides;
  for (auto [side, wanted] : llvm::zip(halo.sides, other.sides))
    side = b(side).max(wanted);
  halo.hasCorners |= other.hasCorners;
}

void Halos::need(Value field, const Halo &halo) {
  widen(needs[field], halo);
  widen(reach, halo);
}

void Halos::walkBack(Block &block) {
  for (Operation &op : llvm::reverse(block))
    walkBack(&op);
}

void Halos::walkBack(Operation *op) {
  if (!grid.touches(op))
    return;
  auto take = [&](Value field) {
    Halo halo = needs.lookup(field);
    needs.erase(field);
    return halo;
  };
  auto pass = [&](const Halo &halo, Value to) {
    if (!halo.sides.empty())
      need(to, halo);
  };

  if (isa<ir::ForallOp, ir::SerialOp>(op)) {
    walkBackThrough(Placement(op, grid.axes));
  } else if (auto swap = dyn_cast<ir::SwapOp>(op)) {
    Halo first = take(swap.getFirst()), second = take(swap.getSecond());
    pass(first, swap.getSecond());
    pass(second, swap.getFirst());
  } else if (auto copy = dyn_cast<ir::CopyOp>(op)) {
    pass(take(copy.getTo()), copy.getFrom());
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (int64_t trips = *tripsOf(loop.getLowerBound(), loop.getUpperBound()); trips > 0; --trips)
      walkBack(*loop.getBody());
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    auto other = needs;
    walkBack(*branch.thenBlock());
    std::swap(needs, other);
    if (branch.elseBlock())
      walkBack(*branch.elseBlock());
    for (const auto &[field, halo] : other)
      need(field, halo);
  } else {
    needs.erase(isa<ir::ZeroOp>(op) ? op->getOperand(0) : op->getResult(0));
  }
}

/// Where the results of an effect matter. In a loop, a later trip may pass them on to any write.
Halo Halos::startOf(const Placement &placement, Operation *effect) {
  Halo halo = none();
  if (!placement.writesField(effect))
    return halo;
  SmallVector<Operation *> loops = loopsAround(effect, placement.statement);
  Operation *scope = loops.empty() || placement.hasRanges() ? effect : loops.back();
  for (Value array : changedArrays(scope))
    widen(halo, needs.lookup(array));
  return halo;
}

/// Widens `halo` along one axis to the cells that `link` leads to from those of `from`.
void Halos::extend(Halo &halo, unsigned axis, const Halo &from, const Link &link,
                   Operation *statement) {
  Operation *scope = sweep.loop() ? sweep.loop() : statement;
  auto greatestOf = [&](const Linear &form) {
    return buildBounds(b, form, scope).second.min(deepest).max(-deepest);
  };
  Index below = greatestOf(link.spread.least * -1), above = greatestOf(link.spread.greatest);
  if (link.stretch) {
    Index overhang = b(0);
    for (const Linear &each : link.overhangs)
      overhang = overhang.max(greatestOf(each));
    below = above = below.max(above) * link.stretch + overhang * 2;
  }
  for (auto [side, distance] : {std::pair(2 * axis, below), std::pair(2 * axis + 1, above)})
    halo.sides[side] = (distance + from.sides[side]).min(deepest).max(halo.sides[side]);
}

/// A write to `i + 1` is made by the point below its cell.
Halo Halos::findMargin(const Placement &placement) {
  Halo margin = none();
  // The points in the corners run in any case.
  margin.hasCorners = !placement.countingReads.empty();
  for (auto [axis, stance] : llvm::enumerate(placement.stances))
    for (const Link &link : stance.links)
      if (stance.anchor && link.access.asWrite()) {
        Halo cells = startOf(placement, link.access.op);
        extend(margin, axis, cells,
               {link.access, {link.spread.greatest * -1, link.spread.least * -1}},
               placement.statement);
        margin.hasCorners |= cells.hasCorners || !link.spread.isZero();
      }
  return margin;
}

void Halos::walkBackThrough(const Placement &placement) {
  Operation *statement = placement.statement;
  Halo margin = findMargin(placement);
  widen(margins[statement], margin);
  widen(reach, margin);

  // Where each access is, as far as the ranges tell.
  llvm::MapVector<Operation *, Halo> places;
  DenseMap<Operation *, int> shiftedAxes;
  for (Access access : grid.axes[0].accessesUnder(statement))
    places[access.op] = none();
  for (auto [axis, stance] : llvm::enumerate(placement.stances))
    for (const Link &link : stance.links)
      if (stance.anchor) {
        extend(places[link.access.op], axis, margin, link, statement);
        shiftedAxes[link.access.op] += !link.spread.isZero() || link.stretch;
      }
  auto needAt = [&](Access read, Halo place) {
    size_t deepAxes = llvm::count_if(llvm::seq(grid.axes.size()),
                                     [&](unsigned axis) { return !isZeroAlong(place, axis); });
    place.hasCorners =
        deepAxes > 1 && (margin.hasCorners || shiftedAxes[read.op] || !placement.hasRanges());
    widen(reaches[read.op], place);
    need(read.array(), place);
  };

  for (const auto &[op, place] : places) {
    widen(reach, place);
    if (setsWholeArray(Access(op)) && placement.hasRanges())
      needs.erase(Access(op).array());
  }
  if (placement.hasRanges()) {
    for (const auto &[op, place] : places)
      if (isa<ir::ReadOp>(op))
        needAt(Access(op), place);
    return;
  }
  // A later effect may read what an earlier one wrote.
  for (Operation *effect : llvm::reverse(placement.effects)) {
    Halo start = startOf(placement, effect);
    llvm::MapVector<Operation *, Halo> reads;
    for (auto [axis, stance] : llvm::enumerate(placement.stances))
      for (const Link &link : stance.links)
        if (link.effect == effect)
          extend(reads.insert({link.access.op, places[link.access.op]}).first->second, axis, start,
                 link, statement);
    for (const auto &[read, place] : reads)
      needAt(Access(read), place);
  }
}

} // namespace hpk::compiler::pieces
