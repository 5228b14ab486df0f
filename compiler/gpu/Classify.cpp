#include "compiler/gpu/Classify.h"

#include "compiler/analysis/LoopBody.h"

namespace hpk::compiler {
namespace {

using Kind = Statement::Kind;

/// Staggered arrays are a cell or two short of each other.
constexpr int64_t maxStagger = 4;

bool writesRecord(Access access, const Step &step) {
  return access.asWrite() && !step.evolves(access.array());
}

// Stencils

/// A stencil also runs on cells of the halo that hold nonsense, so no data may make it fail or
/// spin. Only the core writes records.
bool isSafeOnAnyData(ir::ForallOp forall, const Step &step) {
  auto visit = [&](Operation *op) {
    auto inner = dyn_cast<scf::ForOp>(op);
    bool isSafe = !isa<ir::FailOp>(op) && (!inner || (isInvariant(inner.getLowerBound(), forall) &&
                                                      isInvariant(inner.getUpperBound(), forall)));
    if (isa<ir::ReadOp, ir::WriteOp>(op) && !writesRecord(Access(op), step))
      for (Access access(op); unsigned axis : llvm::seq(access.rank()))
        isSafe &= access.rule(axis) != ir::Rule::Checked &&
                  (!access.folds(axis) || access.asRead().getNonEmpty());
    return isSafe ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !forall.walk(visit).wasInterrupted();
}

/// The accesses that are at the anchor, and inside: the writes to fields, or else one such read.
SmallVector<Access> homesOf(ir::ForallOp forall, const Step &step) {
  auto accesses = llvm::filter_to_vector(
      Access::under(forall), [&](Access access) { return step.evolves(access.array()); });
  auto homes = llvm::filter_to_vector(accesses, [](Access access) { return access.asWrite(); });
  for (Access read : accesses)
    if (homes.empty() && read.isInside() && read.op->getParentOp() == forall)
      homes.push_back(read);
  return homes;
}

/// Each point has an anchor of its own. On a face of the grid, some axes of it are fixed.
bool findAnchors(Statement &stencil, Access home, unsigned rank) {
  auto forall = cast<ir::ForallOp>(stencil.op);
  llvm::SmallDenseSet<unsigned> pointAxes;
  for (unsigned axis = home.rank() - rank; axis < home.rank(); ++axis) {
    std::optional<Subscript> anchor = subscriptOf(home.index(axis), forall);
    auto isKnown = [&](auto term) { return isDefinedOutside(term.first, forall); };
    if (!anchor || anchor->offset.size() != 1 || !llvm::all_of(anchor->base.terms, isKnown) ||
        (anchor->pointAxis && !pointAxes.insert(*anchor->pointAxis).second))
      return false;
    stencil.anchors.push_back(*anchor);
  }
  return pointAxes.size() == forall.getBegins().size();
}

/// How far an anchor that matters can lie beyond the array of `touch`.
int64_t overhangOf(const Touch &touch, unsigned axis, ArrayRef<Access> homes) {
  int64_t beyond = 0;
  for (Access home : homes) {
    Value extent = ir::extentsOf(home.array())[home.rank() - touch.field->extents().size() + axis];
    beyond = std::max(beyond, distanceBetween(touch.extent(axis), extent).value_or(INT64_MAX));
  }
  return beyond;
}

/// How far from the anchor a folded index can land.
std::optional<Reach> foldedReach(const Touch &read, unsigned axis, int64_t beyond) {
  if (beyond > maxStagger)
    return std::nullopt;
  Reach offset = read.offsets[axis];
  if (read.rule(axis) == ir::Rule::Clamp)
    return offset.with({-beyond, 0});
  if (read.rule(axis) == ir::Rule::Periodic)
    return offset;
  int64_t furthest = std::max(offset.high, -offset.low);
  return Reach{-furthest - 2 * beyond, furthest};
}

std::optional<Touch> touchOf(Access access, const Statement &stencil, ArrayRef<Access> homes,
                             Step &step) {
  Touch touch{access, step.fieldOf(access), {}, {}, /*isShared=*/false};
  if (!touch.field)
    return std::nullopt;
  for (auto [axis, anchor] : llvm::enumerate(stencil.anchors)) {
    std::optional<Subscript> own = subscriptOf(touch.index(axis), cast<ir::ForallOp>(stencil.op));
    if (!own || own->pointAxis != anchor.pointAxis || (own->base - anchor.base).asConstant() != 0)
      return std::nullopt;
    touch.offsets.push_back(
        {own->offset.low - anchor.offset.low, own->offset.high - anchor.offset.low});
    Reach offset = touch.offsets.back();
    int64_t beyond = touch.rule(axis) == ir::Rule::Inside ? 0 : overhangOf(touch, axis, homes);
    touch.isShared |= offset != Reach() || beyond > 0;
    std::optional<Reach> reach = touch.folds(axis) ? foldedReach(touch, axis, beyond) : offset;
    if (!reach)
      return std::nullopt;
    touch.reach.push_back(*reach);
  }
  return touch;
}

/// A record needs every point to be run by some tile, and by the same one at each step.
bool canKeepRecords(const Statement &stencil, ArrayRef<Access> homes, const Step &step) {
  auto isSteady = [&](const Subscript &anchor) {
    return llvm::all_of(anchor.base.terms,
                        [&](auto term) { return isDefinedOutside(term.first, step.loop); });
  };
  return llvm::all_of(stencil.anchors, isSteady) &&
         llvm::any_of(homes, [&](Access home) { return home.op->getParentOp() == stencil.op; });
}

std::optional<Statement> asStencil(Operation *op, Step &step) {
  auto forall = dyn_cast<ir::ForallOp>(op);
  if (!forall || !isSafeOnAnyData(forall, step))
    return std::nullopt;
  Statement stencil{forall};
  SmallVector<Access> homes = homesOf(forall, step);
  if (homes.empty() || !findAnchors(stencil, homes[0], step.rank))
    return std::nullopt;

  for (Access access : Access::under(op)) {
    if (writesRecord(access, step)) {
      if (!canKeepRecords(stencil, homes, step))
        return std::nullopt;
      continue;
    }
    std::optional<Touch> touch = touchOf(access, stencil, homes, step);
    bool isOwn = touch && !touch->isShared;
    // Other reads of an array that never changes can stay as they are.
    if (!isOwn && !step.evolves(access.array()))
      continue;
    if (!isOwn && (!touch || access.asWrite() || !seesOldCell(access, forall)))
      return std::nullopt;
    stencil.touches.push_back(*touch);
  }
  return stencil;
}

// Points

std::optional<Statement> asSource(Operation *op, Step &step) {
  Statement source{op, Kind::Source};
  for (Access access : Access::under(op)) {
    if (access.asRead() && !step.evolves(access.array()))
      continue;
    // Of two writes to one cell, each tile might let another win.
    ir::WriteOp write = access.asWrite();
    if (!write || !step.evolves(access.array()) || !step.fieldOf(access) ||
        access.type().getElement() != access.type().getValueType() ||
        (!write.getAdds() && isa<ir::ForallOp>(op)))
      return std::nullopt;
    source.touches.push_back({access, step.fieldOf(access), {}, SmallVector<Reach>(step.rank)});
  }
  return source;
}

/// Folding brings no two indices further apart, but may change their order.
bool allowForFolding(Statement &receiver, unsigned axis) {
  const Touch *folding = foldingTouch(receiver, axis);
  for (Touch &touch : receiver.touches) {
    int64_t distance = std::abs(touch.offsets[axis].low);
    touch.reach.push_back(folding ? Reach{-distance, distance} : touch.offsets[axis].with({}));
    if (folding && (!isSameIndex(touch.extent(axis), folding->extent(axis)) ||
                    (touch.folds(axis) && touch.rule(axis) != folding->rule(axis))))
      return false;
  }
  return true;
}

std::optional<Statement> asReceiver(Operation *op, Step &step) {
  Statement receiver{op, Kind::Receiver};
  for (Access access : Access::under(op)) {
    if (access.asWrite() && (step.evolves(access.array()) || receiver.touches.empty()))
      return std::nullopt;
    if (!step.evolves(access.array()))
      continue;
    Touch touch{access, step.fieldOf(access)};
    if (!touch.field)
      return std::nullopt;
    // The first read is the anchor. What tile holds it must be known before the op around it runs.
    const Touch &anchor = receiver.touches.empty() ? touch : receiver.touches[0];
    Operation *outermost = receiver.body().findAncestorOpInBlock(*anchor.access.op);
    for (unsigned axis = 0; axis < step.rank; ++axis) {
      std::optional<int64_t> distance = distanceBetween(anchor.index(axis), touch.index(axis));
      if (!distance || !isDefinedOutside(anchor.index(axis), outermost))
        return std::nullopt;
      touch.offsets.push_back({*distance, *distance});
    }
    receiver.touches.push_back(touch);
  }
  bool staysTogether = llvm::all_of(llvm::seq(step.rank),
                                    [&](unsigned axis) { return allowForFolding(receiver, axis); });
  return staysTogether && !receiver.touches.empty() ? std::optional(receiver) : std::nullopt;
}

} // namespace

const Touch *foldingTouch(const Statement &receiver, unsigned axis) {
  auto found = llvm::find_if(receiver.touches, [&](auto &touch) { return touch.folds(axis); });
  return found == receiver.touches.end() ? nullptr : &*found;
}

std::optional<Statement> classify(Operation *op, Step &step) {
  bool isSelfContained = true;
  op->walk([&](Operation *inner) {
    isSelfContained &= !isa<scf::WhileOp, memref::StoreOp, memref::LoadOp, ir::ZeroOp, ir::CopyOp,
                            ir::SwapOp, ir::DeclareOp>(inner);
  });
  // Tiles are at different steps at one time, so no two of them may share a cell of a record.
  auto mayClash = [&](Access write) {
    return writesRecord(write, step) && !keepsRecord(write, step.loop);
  };
  if (!isSelfContained || llvm::any_of(Access::under(op), mayClash))
    return std::nullopt;
  for (auto *attempt : {asStencil, asSource, asReceiver})
    if (std::optional<Statement> statement = attempt(op, step))
      return statement;
  return std::nullopt;
}

} // namespace hpk::compiler
