#include "compiler/pieces/Localize.h"

#include "compiler/analysis/Access.h"
#include "compiler/conv/Contraction.h"
#include "compiler/pieces/Checks.h"

#include <hpk/pieces.h>

namespace hpk::compiler::pieces {
namespace {

Value isWithin(Builder &b, Value place, Interval interval) {
  return b.both(b(place) >= interval.begin, b(place) < interval.end);
}

Index fold(Builder &b, ir::Rule rule, Value index, Value extent) {
  return b(
      ir::FoldOp::create(b, static_cast<ir::Folding>(rule), index, b(extent).max(1)).getResult());
}

/// An index from data may be anything, so this difference wraps.
Value wrappingDifference(Builder &b, Value index, Value origin) {
  return b.createOrFold<arith::SubIOp>(index, origin);
}

/// Every value that the rewrite needs of the old indices is built before any of them changes.
class Localization {
public:
  Localization(const Placement &placement, const Halos &halos, const Visit &visit)
      : placement(placement), halos(halos), visit(visit), statement(placement.statement),
        body(statement->getRegion(0).front()), b(statement),
        accesses(placement.grid[0].accessesUnder(statement)) {}

  void run() {
    for (unsigned axis : llvm::seq(placement.grid.size()))
      if (!placement.stances[axis].anchor)
        scatter(axis);
    for (unsigned axis : llvm::seq(placement.grid.size()))
      if (placement.stances[axis].anchor)
        findOffsets(axis);
    for (unsigned axis : llvm::seq(placement.grid.size()))
      if (placement.stances[axis].anchor)
        shareRange(axis);

    for (Access access : accesses)
      if (auto held = visit.slices.find(access.array()); held != visit.slices.end()) {
        b.setInsertionPoint(access.op);
        setIndex(access, 0, wrappingDifference(b, access.index(0), held->second.begin));
      }
    for (auto [effect, condition] : conditions)
      guard(effect, condition);
  }

private:
  static void setIndex(Access access, unsigned axis, Value index) {
    access.op->setOperand(1 + axis, index);
  }

  /// Fixed terms are computed again, since they may stand in another branch. Any term may come from
  /// data, so this arithmetic wraps.
  Index buildHere(const Linear &form) {
    Value sum = b(form.constant);
    for (auto [term, factor] : form.terms) {
      Value value = isInvariant(term, statement) ? hoist(b, term, statement) : term;
      sum = b.createOrFold<arith::AddIOp>(b.createOrFold<arith::MulIOp>(value, b(factor)), sum);
    }
    return b(sum);
  }

  bool writesFields() const {
    return llvm::any_of(placement.effects,
                        [&](Operation *op) { return placement.writesField(op); });
  }

  /// With the builder just before the effect.
  void onlyIf(Operation *effect, Value condition) {
    Value &all = conditions[effect];
    all = all ? b.both(all, condition) : condition;
  }

  // Ranges

  /// Leaves in each access its distance from the anchor, or far below if it is to give its fill.
  void findOffsets(unsigned axis) {
    const GridAxis &along = placement.grid[axis];
    Linear anchor = placement.stances[axis].anchor->form();
    for (Access access : accesses) {
      b.setInsertionPoint(access.op);
      unsigned own = along.of(access);
      Value index = access.index(own), offset = buildHere(linearize(index) - anchor);
      if (along.period && access.rule(own) == ir::Rule::Constant) {
        offset = b.select(ir::InsideOp::create(b, index, along.period), offset, b(-HPK_FAR));
      } else if (along.period && access.folds(own) && access.rule(own) != ir::Rule::Periodic) {
        offset = fold(b, access.rule(own), index, along.period) - buildHere(anchor);
        access.setRule(own, ir::Rule::Inside);
      }
      setIndex(access, own, offset);
    }
  }

  void shareRange(unsigned axis) {
    const GridAxis &along = placement.grid[axis];
    const Anchor &anchor = *placement.stances[axis].anchor;
    BlockArgument local = anchor.index;
    Value origin = visit.axes[axis].window.begin;
    LoopRange range = *rangeOf(local);

    b.setInsertionPoint(statement);
    Index shift = buildHere(anchor.base);
    Interval whole{b(range.begin) + shift, b(range.end) + shift}, share = shareOf(axis, whole);
    auto forall = cast<ir::ForallOp>(statement);
    forall.getBeginsMutable()[local.getArgNumber()].set(share.begin);
    forall.getEndsMutable()[local.getArgNumber()].set(share.end);

    auto uses = llvm::to_vector(llvm::make_pointer_range(local.getUses()));
    Operation *first = &body.front();
    b.setInsertionPoint(first);
    Index place = b(local) + origin;
    Index global = along.period ? b(ir::ModOp::create(b, place, along.period).getResult()) : place;
    Value index = global - shift;
    for (OpOperand *use : uses)
      use->set(index);
    if (along.period && !(isZeroInteger(whole.begin) && isSameIndex(whole.end, along.period)))
      guard(first, body.end(), isWithin(b, global, whole));

    for (Access access : accesses) {
      b.setInsertionPoint(access.op);
      setIndex(access, along.of(access), b(local) + access.index(along.of(access)));
    }
    for (Operation *effect : placement.effects)
      if (writesFields() && !placement.writesField(effect)) {
        b.setInsertionPoint(effect);
        onlyIf(effect, isWithin(b, place, visit.axes[axis].own));
      }
  }

  /// The anchors of `whole` that this visit runs, counted from the start of the windows.
  Interval shareOf(unsigned axis, Interval whole) {
    const GridAxis &along = placement.grid[axis];
    const Visit::Axis &here = visit.axes[axis];
    if (isContraction(statement))
      return {b(0), visit.cellsAlong(b, axis, whole.end)};
    const Halo &margin = halos.margins.at(statement);
    Index begin =
        writesFields() ? b(here.wanted.begin) - margin.sides[2 * axis] : b(here.own.begin);
    Index end = writesFields() ? b(here.wanted.end) + margin.sides[2 * axis + 1] : b(here.own.end);
    if (along.period)
      return {(begin - here.window.begin).max(0),
              (end - here.window.begin).min(visit.cellsAlong(b, axis, along.period))};

    begin = begin.max(whole.begin) - here.window.begin;
    end = end.min(whole.end) - here.window.begin;
    // These change nothing, but let later passes see that an anchor within its array is within the
    // window too.
    if (getConstantIntValue(whole.begin) >= 0)
      begin = begin.max(0);
    llvm::SetVector<Value> extents;
    for (Access access : accesses)
      if (distanceBetween(whole.end, access.extent(along.of(access))) >= 0)
        extents.insert(access.extent(along.of(access)));
    for (Value extent : extents)
      end = end.min(visit.cellsAlong(b, axis, extent));
    return {begin, end};
  }

  // Scattered statements

  void scatter(unsigned axis) {
    const GridAxis &along = placement.grid[axis];
    const Visit::Axis &here = visit.axes[axis];
    Value start = along.period && writesFields() ? goRound(axis) : Value();
    for (Operation *effect : placement.effects) {
      if (placement.writesField(effect))
        continue;
      b.setInsertionPoint(effect);
      Index place = placeOf(placement.stances[axis].owners.at(effect), along);
      onlyIf(effect, isWithin(b, start ? place + start : place, here.own));
    }
    for (Access access : accesses) {
      b.setInsertionPoint(access.op);
      Value origin = start ? b(here.window.begin) - start : b(here.window.begin);
      unsigned own = along.of(access);
      if (access.asRead()) {
        scatterRead(axis, access, origin);
        continue;
      }
      setIndex(access, own, wrappingDifference(b, access.index(own), origin));
      onlyIf(access.op, ir::InsideOp::create(b, access.index(own),
                                             visit.cellsAlong(b, axis, access.extent(own))));
    }
  }

  /// A window may hold a cell of a periodic axis several times. So the body is run for each lap
  /// that the window overlaps. Returns the place at which the lap starts.
  Value goRound(unsigned axis) {
    Interval window = visit.axes[axis].window;
    Operation *first = &body.front();
    b.setInsertionPoint(statement);
    Index period = b(placement.grid[axis].period).max(1);
    Index firstLap = b(window.begin).floorDiv(period), endLap = b(window.end).ceilDiv(period);
    b.setInsertionPoint(first);
    Value start;
    Block *laps =
        b.loop("lap", firstLap, endLap, 1, [&](Index lap) { start = lap * period; }).getBody();
    laps->getOperations().splice(std::prev(laps->end()), body.getOperations(), first->getIterator(),
                                 body.end());
    return start;
  }

  Index placeOf(const Owner &owner, const GridAxis &along) {
    Index place = buildHere(owner.place);
    if (owner.folding)
      return fold(b, owner.folding->rule(along.of(*owner.folding)), place,
                  owner.folding->extent(along.of(*owner.folding)));
    return place.min(along.period ? b(along.period) - 1 : b(HPK_FAR - 1)).max(0);
  }

  /// A cell that the window lacks reads as anything, since its effect belongs to another piece.
  void scatterRead(unsigned axis, Access read, Value origin) {
    const GridAxis &along = placement.grid[axis];
    const Stance &stance = placement.stances[axis];
    unsigned own = along.of(read);
    ir::Rule rule = read.rule(own);
    Value index = read.index(own), extent = read.extent(own), cell = index;
    // If only the host's reads wrap round, the windows do not.
    if (read.folds(own) && !(rule == ir::Rule::Periodic && along.period)) {
      if (!read.asRead().getNonEmpty())
        b.when(b(extent) < 1, [&] { failOutside(b, read, own, index); });
      cell = fold(b, rule, index, extent);
    }
    // An owner that was folded may be a lap away from the index.
    if (along.period && llvm::any_of(stance.links, [&](const Link &link) {
          return link.access.op == read.op && stance.owners.lookup(link.effect).folding;
        })) {
      Index lowest = b(visit.axes[axis].own.begin) - halos.reaches.at(read.op).sides[2 * axis];
      cell = lowest + fold(b, ir::Rule::Periodic,
                           fold(b, ir::Rule::Periodic, cell, extent) - lowest, extent);
    }

    Value local = wrappingDifference(b, cell, origin);
    if (along.period && rule == ir::Rule::Constant)
      local = b.select(ir::InsideOp::create(b, index, extent), local, b(-1));
    setIndex(read, own, local);
    if (along.period && rule != ir::Rule::Constant)
      read.setRule(own, ir::Rule::Periodic);
    else if (rule != ir::Rule::Constant)
      readZeroOutside(read, own);
  }

  const Placement &placement;
  const Halos &halos;
  const Visit &visit;
  Operation *statement;
  Block &body;
  Builder b;
  SmallVector<Access> accesses;
  llvm::MapVector<Operation *, Value> conditions;
};

} // namespace

void localize(const Placement &placement, const Halos &halos, const Visit &visit) {
  Localization(placement, halos, visit).run();
}

} // namespace hpk::compiler::pieces
