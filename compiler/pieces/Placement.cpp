#include "compiler/pieces/Placement.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Facts.h"
#include "compiler/pieces/Effects.h"
#include "compiler/pieces/FarReads.h"

#include "mlir/IR/Dominance.h"

namespace hpk::compiler::pieces {

SmallVector<Access> GridAxis::accessesUnder(Operation *root) const {
  return llvm::filter_to_vector(Access::under(root), [&](Access access) { return cuts(access); });
}

std::optional<Anchor> Anchor::of(Access access, unsigned axis, Operation *statement) {
  Linear form = linearize(access.index(axis));
  Anchor anchor{{}, {{}, form.constant}};
  for (auto [term, factor] : form.terms) {
    std::optional<LoopRange> range = rangeOf(term);
    if (isInvariant(term, statement))
      anchor.base.terms[term] = factor;
    else if (range && range->loop == statement && factor == 1 &&
             (!anchor.index || guessPoints(term) > guessPoints(anchor.index)))
      anchor.index = cast<BlockArgument>(term);
  }
  if (!anchor.index || !spreadFromAnchor(anchor.form(), access, axis, statement))
    return std::nullopt;
  return anchor;
}

static bool reflects(Access access, unsigned axis) {
  return access.folds(axis) && access.rule(axis) != ir::Rule::Periodic;
}

Placement::Placement(Operation *statement, ArrayRef<GridAxis> grid)
    : statement(statement), grid(grid), effects(effectsOf(statement)) {
  if (!checkOps() || !checkWholeArrays())
    return;
  findCountingReads();
  for (const GridAxis &axis : grid) {
    if (Stance ranged; placeOnRange(axis, ranged))
      stances.push_back(std::move(ranged));
    else if (!scatter(axis, stances.emplace_back()))
      return;
  }
}

bool Placement::refuse(Value array, const Twine &why) {
  obstacle = {statement, array, why.str()};
  return false;
}

bool Placement::writesField(Operation *effect) const {
  return isa<ir::WriteOp>(effect) && grid[0].cuts(Access(effect));
}

bool Placement::keepsContraction() const {
  auto isPlain = [&](const GridAxis &axis, const Stance &stance) {
    return stance.anchor && stance.anchor->base.asConstant() == 0 && !axis.period &&
           llvm::all_of(stance.links,
                        [](auto &link) { return link.spread.isZero() && !link.stretch; });
  };
  return farReads.empty() && llvm::all_of_zip(grid, stances, isPlain) &&
         llvm::all_of(effects, [&](Operation *effect) { return writesField(effect); });
}

/// A window's edges hold nonsense, on which a `while` might never end.
bool Placement::checkOps() {
  bool isPlain = true;
  statement->walk([&](Operation *op) {
    auto store = dyn_cast<memref::StoreOp>(op);
    isPlain &= !isa<scf::WhileOp, ir::ZeroOp, ir::CopyOp, ir::SwapOp, ir::DeclareOp>(op) &&
               !(store && isDefinedOutside(store.getMemRef(), statement));
  });
  Access first = grid[0].accessesUnder(statement).front();
  return isPlain ||
         refuse(first.array(), "works on `" + first.label() + "` one cell after another");
}

/// Whether many points may set one cell of an array that others add to. Ranks add up their changes
/// to such an array, and would count that value once each.
static bool setsAmongAdditions(Operation *effect, Operation *statement) {
  auto write = dyn_cast<ir::WriteOp>(effect);
  if (!write || write.getAdds())
    return false;
  auto choosesCell = [&](BlockArgument index) {
    return llvm::any_of(write.getIndices(), [&](Value subscript) {
      std::optional<Shift> shift = asShift(subscript, statement);
      return shift && shift->index == index;
    });
  };
  return !llvm::all_of(statement->getRegion(0).getArguments(), choosesCell) &&
         llvm::any_of(write.getArray().getUsers(), [&](Operation *user) {
           return statement->isAncestor(user) && addsInAnyOrder(user);
         });
}

/// Pieces take their turns, so only the piece that changes a cell of a whole array may read it.
bool Placement::checkWholeArrays() {
  llvm::SetVector<Value> changed = changedArrays(statement);
  changed.remove_if([&](Value array) { return grid[0].fields.contains(array); });
  if (changed.empty())
    return true;
  for (Operation *effect : effects)
    if (!writesField(effect) && setsAmongAdditions(effect, statement))
      return refuse(grid[0].accessesUnder(statement).front().array(),
                    "both sets and adds to cells of `" + Access(effect).label() + "`");
  // Nor may that cell decide where the grid is read, and so which piece that is.
  SmallVector<Operation *> users = effects;
  for (Access access : grid[0].accessesUnder(statement))
    users.push_back(access.op);
  for (Operation *user : users)
    for (Operation *source : Sources(user, statement).reads) {
      Access read(source), first = grid[0].accessesUnder(statement).front();
      bool isUpdate = isa<ir::WriteOp>(user) && Access(user).array() == read.array() &&
                      isa<ir::ForallOp>(statement) &&
                      llvm::all_of(llvm::seq(read.rank()), [&](unsigned axis) {
                        return isSameIndex(read.index(axis), Access(user).index(axis));
                      });
      if (changed.contains(read.array()) && !isUpdate)
        return refuse(first.array(), "carries values from one cell of `" + first.label() +
                                         "` to another through `" + read.label() + "`");
    }
  return true;
}

void Placement::findCountingReads() {
  statement->walk([&](scf::ForOp loop) {
    for (Value bound : {loop.getLowerBound(), loop.getUpperBound()})
      if (bound.getDefiningOp() && !hasInvariantBounds(linearize(bound), statement))
        for (Operation *read : Sources(bound.getDefiningOp(), statement).reads)
          if (grid[0].cuts(Access(read)))
            countingReads.insert(read);
  });
}

// Ranges

/// Stencils that only read are centred on their index. But an offset that all their reads share
/// may be of any size, as for a line of receivers, and so must not become a halo.
static std::optional<Anchor> findAnchor(const GridAxis &axis, Operation *statement) {
  SmallVector<Access> accesses = axis.accessesUnder(statement);
  auto anchorOf = [&](Access access) { return Anchor::of(access, axis.of(access), statement); };
  for (Access access : accesses)
    if (access.asWrite())
      return anchorOf(access);
  for (Access access : accesses)
    if (std::optional<Anchor> anchor = anchorOf(access)) {
      auto sharesOffset = [&](Access other) {
        Linear distance = linearize(other.index(axis.of(other))) - anchor->base;
        return llvm::none_of(anchor->base.terms,
                             [&](auto term) { return distance.terms.contains(term.first); });
      };
      if ((anchor->base.asConstant() || !llvm::all_of(accesses, sharesOffset)) &&
          spreadFromAnchor(termOf(anchor->index), access, axis.of(access), statement))
        anchor->base = {};
      return anchor;
    }
  return std::nullopt;
}

/// On a periodic axis, each cell of a window stands for one point at most.
static bool staysOnGrid(const GridAxis &axis, const Stance &stance, Operation *statement) {
  Facts facts;
  Facts::Form anchor = facts.formOf(stance.anchor->form());
  return facts.provesInside(anchor, facts.formOf(axis.period)) ||
         llvm::any_of(stance.links, [&](const Link &link) {
           return link.spread.isZero() && link.access.op->getParentOp() == statement &&
                  link.access.rule(axis.of(link.access)) == ir::Rule::Inside;
         });
}

bool Placement::placeOnRange(const GridAxis &axis, Stance &stance) {
  stance.anchor = findAnchor(axis, statement);
  if (!stance.anchor || llvm::any_of(stances, [&](const Stance &earlier) {
        return earlier.anchor && earlier.anchor->index == stance.anchor->index;
      }))
    return false;
  LoopRange range = *rangeOf(stance.anchor->index);
  SmallVector<Operation *> far;
  for (Access access : axis.accessesUnder(statement)) {
    unsigned own = axis.of(access);
    std::optional<Spread> spread = spreadFromAnchor(stance.anchor->form(), access, own, statement);
    if (!spread) {
      if (!access.asRead() || !canFetch(access, axis, stance.anchor->index))
        return false;
      far.push_back(access.op);
      continue;
    }
    Link &link = stance.links.emplace_back(Link{access, *spread});
    if (reflects(access, own)) {
      link.stretch = 1;
      link.overhangs = {(linearize(range.begin) + stance.anchor->base) * -1,
                        linearize(range.end) + stance.anchor->base - linearize(access.extent(own))};
    }
  }
  if (axis.period && !staysOnGrid(axis, stance, statement))
    return false;
  farReads.insert_range(far);
  return true;
}

// Scattered statements

bool Placement::fetchOrRefuse(Access read) {
  if (!canFetch(read, grid[0], {}))
    return refuse(read.array(),
                  "combines cells of `" + read.label() + "` with others that are far from them");
  farReads.insert(read.op);
  return true;
}

bool Placement::scatter(const GridAxis &axis, Stance &stance) {
  // Every piece runs the loops, whether it holds these cells or not.
  for (Operation *op : countingReads)
    if (Access read(op); !fetchOrRefuse(read))
      return refuse(read.array(), "has a loop whose length comes from `" + read.label() + "`");
  for (Operation *effect : effects) {
    Sources sources(effect, statement);
    SmallVector<Access> reads;
    for (Access access : axis.accessesUnder(statement))
      if (sources.reads.contains(access.op))
        reads.push_back(access);

    // An index that looks the same may be that of an earlier trip.
    for (Operation *loop : loopsAround(effect, statement))
      for (Access read : reads)
        if (sources.carriers.contains(loop) && !isInvariant(read.index(axis.of(read)), loop))
          return refuse(read.array(), "runs through `" + read.label() + "` in order");
    if (writesField(effect) ? !scatterWrite(axis, stance, Access(effect), reads)
                            : !scatterGather(axis, stance, effect, reads))
      return false;
  }
  return checkOrder(axis, stance);
}

bool Placement::scatterWrite(const GridAxis &axis, Stance &stance, Access write,
                             ArrayRef<Access> reads) {
  Linear place = linearize(write.index(axis.of(write)));
  for (Access read : reads) {
    unsigned own = axis.of(read);
    std::optional<Spread> spread = spreadFromPoint(place, read, own, statement);
    if (!spread) {
      if (!fetchOrRefuse(read))
        return false;
      continue;
    }
    Link &link = stance.links.emplace_back(Link{read, *spread, write.op});
    if (reflects(read, own)) {
      link.stretch = 1;
      link.overhangs = {linearize(write.extent(axis.of(write))) - linearize(read.extent(own))};
    }
  }
  return true;
}

/// The index of `read` without the loops that have ended before `effect`, if it is known there.
static std::optional<Linear> placeSeenFrom(Operation *effect, Access read, unsigned axis) {
  DominanceInfo dominance;
  Linear index = linearize(read.index(axis)), place{{}, index.constant};
  for (auto [term, factor] : index.terms) {
    if (dominance.properlyDominates(term, effect))
      place.terms[term] = factor;
    else if (!rangeOf(term))
      return std::nullopt;
  }
  return place;
}

/// Whether a cell of a whole array may be written twice in an order that matters. Two owners could
/// not keep that order.
static bool isContested(Access write, Operation *statement) {
  auto onSomeAxis = [&](auto holds) { return llvm::any_of(llvm::seq(write.rank()), holds); };
  auto repeats = [&](Operation *loop) {
    return !onSomeAxis([&](unsigned axis) {
      Linear index = linearize(write.index(axis));
      return index.terms.erase(cast<scf::ForOp>(loop).getInductionVar()) &&
             llvm::all_of(index.terms, [&](auto term) { return isInvariant(term.first, loop); });
    });
  };
  SmallVector<Operation *> loops = loopsAround(write.op, statement);
  return llvm::any_of(Access::under(statement), [&](Access other) {
    if (!other.asWrite() || other.array() != write.array() ||
        (addsInAnyOrder(other.op) && addsInAnyOrder(write.op)))
      return false;
    if (other.op == write.op)
      return llvm::any_of(loops, repeats);
    return !onSomeAxis([&](unsigned axis) {
      return distanceBetween(write.index(axis), other.index(axis)).value_or(0) != 0 &&
             (loops.empty() || isInvariant(write.index(axis), loops.back()));
    });
  });
}

bool Placement::scatterGather(const GridAxis &axis, Stance &stance, Operation *effect,
                              ArrayRef<Access> reads) {
  Owner &owner = stance.owners[effect];
  if (isa<ir::WriteOp>(effect) && isContested(Access(effect), statement))
    return llvm::all_of(reads, [&](Access read) {
      return fetchOrRefuse(read) ||
             refuse(read.array(), "writes cells of `" + Access(effect).label() +
                                      "` several times, in an order that matters");
    });
  size_t first = stance.links.size();
  for (Access read : reads) {
    unsigned own = axis.of(read);
    std::optional<Linear> place =
        stance.links.size() > first ? owner.place : placeSeenFrom(effect, read, own);
    std::optional<Spread> spread =
        place ? spreadFromPoint(*place, read, own, statement) : std::nullopt;
    // Indices beyond the grid stay together only if they fold alike.
    bool foldsAlike =
        !read.folds(own) || !owner.folding ||
        (read.rule(own) == owner.folding->rule(axis.of(*owner.folding)) &&
         isSameIndex(read.extent(own), owner.folding->extent(axis.of(*owner.folding))));
    if (!spread || !foldsAlike) {
      if (!fetchOrRefuse(read))
        return false;
      continue;
    }
    owner.place = *place;
    if (read.folds(own))
      owner.folding = read;
    stance.links.push_back({read, *spread, effect});
  }
  if (!owner.folding || !reflects(*owner.folding, axis.of(*owner.folding)))
    return true;
  for (Link &link : MutableArrayRef(stance.links).drop_front(first)) {
    unsigned own = axis.of(link.access);
    link.stretch = link.access.folds(own) ? 1 : 3;
    link.overhangs = {linearize(link.access.extent(own)) -
                      linearize(owner.folding->extent(axis.of(*owner.folding)))};
  }
  return true;
}

/// A halo covers what one effect reads, but not a chain of effects through a loop or round a seam.
bool Placement::checkOrder(const GridAxis &axis, const Stance &stance) {
  for (const Link &link : stance.links) {
    Access read = link.access;
    SmallVector<Operation *> loops = loopsAround(read.op, statement);
    bool wraps = read.rule(axis.of(read)) == ir::Rule::Periodic;
    bool staysInPlace = link.spread.isZero() && llvm::all_of(link.overhangs, [](const Linear &by) {
                          return by.asConstant() == 0;
                        });
    if (!staysInPlace && !loops.empty() && changedArrays(loops.back()).contains(read.array()))
      return refuse(read.array(), "runs through `" + read.label() + "` in order");

    auto feedsWrite = [&](const Link &other) {
      return other.access.op == read.op && writesField(other.effect);
    };
    bool isShared = axis.period && stance.owners.lookup(link.effect).folding &&
                    llvm::any_of(stance.links, feedsWrite);
    bool seesOwnWrites = wraps && changedArrays(statement).contains(read.array());
    if ((isShared || seesOwnWrites) && !fetchOrRefuse(read))
      return false;
  }
  return true;
}

} // namespace hpk::compiler::pieces
