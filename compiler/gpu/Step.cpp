#include "compiler/gpu/Step.h"

namespace hpk::compiler {

using Kind = Statement::Kind;

static unsigned rankOf(Value array) { return cast<ir::ArrayType>(array.getType()).getRank(); }

Step::Step(scf::ForOp loop) : loop(loop) {
  if (!sortOps() || !findFields())
    return;
  auto all = llvm::make_second_range(statements);
  if (!llvm::all_of(all, [&](Statement &statement) { return classify(statement); }) ||
      !findPeriods() ||
      !llvm::all_of(all, [&](Statement &statement) { return findEdges(statement); }))
    return;
  for (auto &[array, field] : fields)
    field.lasts = !field.evolves || !isScratch(array);
  if (results().empty())
    decline("no array goes from one step to the next");
}

bool Step::decline(const Twine &why) {
  obstacle = why.str();
  return false;
}

bool Step::isInvariant(Value value) const {
  return isDefinedOutside(value, loop) || invariants.contains(value.getDefiningOp());
}

/// Whether `op` can do nothing but end the run.
static bool isCheck(Operation *op) {
  auto isHarmless = [](Operation *inner) {
    return isa<scf::IfOp, ir::FailOp>(inner) || isPure(inner) ? WalkResult::advance()
                                                              : WalkResult::interrupt();
  };
  return op->getNumResults() == 0 && !op->walk(isHarmless).wasInterrupted();
}

bool Step::sortOps() {
  if (loop.getNumResults() != 0)
    return decline("the loop carries a scalar");
  for (Operation &op : loop.getBody()->without_terminator()) {
    bool hasInvariantOperands = true;
    op.walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        hasInvariantOperands &= !isDefinedOutside(operand, &op) || isInvariant(operand);
    });
    if (isa<ir::ForallOp, ir::SerialOp>(op)) {
      statements.insert({&op, {&op}});
    } else if (isPure(&op) || isa<memref::LoadOp>(op)) {
      // Nothing in the loop stores a scalar, or it would be declined below.
      if (hasInvariantOperands)
        invariants.insert(&op);
    } else if (isCheck(&op)) {
      checks.insert(&op);
    } else if (isa<ir::DeclareOp>(op) && !hasInvariantOperands) {
      return decline("the shape of an array changes from step to step");
    } else if (!isa<ir::DeclareOp, ir::SwapOp, ir::CopyOp, ir::ZeroOp>(op)) {
      return decline("the host has work of its own in a step, at " + positionOf(op.getLoc()));
    }
  }
  return true;
}

bool Step::findFields() {
  std::vector<Access> accesses = Access::under(loop);
  for (Operation &op : *loop.getBody()) {
    if (isa<ir::DeclareOp>(op))
      fields[op.getResult(0)].evolves = true;
    if (isa<ir::SwapOp, ir::CopyOp, ir::ZeroOp>(op))
      for (OpOperand &array : op.getOpOperands())
        fields[array.get()].evolves |= array.getOperandNumber() == 0 || isa<ir::SwapOp>(op);
  }
  for (Access write : accesses) {
    auto readsIt = [&](Access other) { return other.asRead() && other.array() == write.array(); };
    if (write.asWrite() && (fields.contains(write.array()) || llvm::any_of(accesses, readsIt)))
      fields[write.array()].evolves = true;
  }
  if (fields.empty())
    return decline("no array goes from one step to the next");
  rank = rankOf(fields.front().first);
  if (rank > 3 || llvm::any_of(fields, [&](auto &field) { return rankOf(field.first) != rank; }))
    return decline("the arrays that change must have one rank, of at most 3");
  return true;
}

/// Whether each step sets the whole array before it reads it, and nothing after the loop does.
bool Step::isScratch(Value array) const {
  if (!isDefinedOutside(array, loop))
    return true;
  if (!array.getDefiningOp<ir::DeclareOp>() || array.getParentBlock() != loop->getBlock())
    return false;
  Operation *first = nullptr;
  for (Operation *user : array.getUsers()) {
    if (loop->isBeforeInBlock(loop->getBlock()->findAncestorOpInBlock(*user)))
      return false;
    Operation *own = loop->getRegion(0).front().findAncestorOpInBlock(*user);
    if (own && (!first || own->isBeforeInBlock(first)))
      first = own;
  }
  auto own = llvm::filter_to_vector(Access::under(first),
                                    [&](Access access) { return access.array() == array; });
  return isa<ir::ZeroOp>(first) || (!own.empty() && llvm::all_of(own, setsWholeArray));
}

bool Step::classify(Statement &statement) {
  bool isSelfContained = true;
  statement.op->walk([&](Operation *op) {
    isSelfContained &= !isa<ir::AccumulateOp, scf::WhileOp, memref::StoreOp, memref::LoadOp,
                            ir::ZeroOp, ir::CopyOp, ir::SwapOp, ir::DeclareOp>(op);
  });
  if (isSelfContained && (isStencil(statement) || isSource(statement) || isReceiver(statement)))
    return true;
  return decline("the statement at " + positionOf(statement.op->getLoc()) +
                 " is not a stencil whose reads are known to be legal, a source or a receiver");
}

// Stencils

std::optional<Statement::Touch> Step::touchOf(Access access, const Statement &stencil) const {
  if (access.rank() != rank)
    return std::nullopt;
  Statement::Touch touch{access, {}, {}, !access.isInside()};
  for (auto [axis, anchor] : llvm::enumerate(stencil.anchors)) {
    std::optional<Subscript> own = subscriptOf(access.index(axis), cast<ir::ForallOp>(stencil.op));
    if (!own || own->pointAxis != anchor.pointAxis || (own->base - anchor.base).asConstant() != 0)
      return std::nullopt;
    Reach offset = {own->offset.low - anchor.offset.low, own->offset.high - anchor.offset.low};
    Reach reach = offset;
    if (access.rule(axis) == ir::Rule::Clamp)
      reach = offset.with({});
    if (access.rule(axis) == ir::Rule::Mirror)
      reach = offset.with({-offset.high, -offset.low});
    touch.offsets.push_back(offset);
    touch.reach.push_back(reach);
    touch.isShared |= offset != Reach();
  }
  return touch;
}

/// A stencil also runs on cells of the halo that hold nonsense, so no data may make it fail or
/// spin.
static bool isSafeOnAnyData(ir::ForallOp forall) {
  auto visit = [&](Operation *op) {
    auto inner = dyn_cast<scf::ForOp>(op);
    bool isSafe = !isa<ir::FailOp>(op) && (!inner || (isInvariant(inner.getLowerBound(), forall) &&
                                                      isInvariant(inner.getUpperBound(), forall)));
    if (isa<ir::ReadOp, ir::WriteOp>(op))
      for (Access access(op); unsigned axis : llvm::seq(access.rank()))
        isSafe &= access.rule(axis) != ir::Rule::Checked &&
                  (!access.folds(axis) || access.asRead().getNonEmpty());
    return isSafe ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !forall.walk(visit).wasInterrupted();
}

bool Step::isStencil(Statement &statement) {
  auto forall = dyn_cast<ir::ForallOp>(statement.op);
  std::vector<Access> accesses = Access::under(statement.op);
  auto writes = llvm::filter_to_vector(accesses, [](Access access) { return access.asWrite(); });
  if (!forall || writes.empty() || writes[0].rank() != rank || !isSafeOnAnyData(forall))
    return false;

  // Each point has an anchor of its own. On a face of the grid, some axes of it are fixed.
  Statement stencil{forall};
  llvm::SmallDenseSet<unsigned> pointAxes;
  for (unsigned axis = 0; axis < rank; ++axis) {
    std::optional<Subscript> anchor = subscriptOf(writes[0].index(axis), forall);
    auto isKnown = [&](auto term) { return isDefinedOutside(term.first, forall); };
    if (!anchor || anchor->offset.size() != 1 || !llvm::all_of(anchor->base.terms, isKnown) ||
        (anchor->pointAxis && !pointAxes.insert(*anchor->pointAxis).second))
      return false;
    stencil.anchors.push_back(*anchor);
  }
  if (pointAxes.size() != forall.getBegins().size())
    return false;

  for (Access access : accesses) {
    std::optional<Statement::Touch> touch = touchOf(access, stencil);
    bool isOwn = touch && !touch->isShared;
    if (access.asRead() && !evolves(access.array())) {
      // Other reads of an array that never changes can stay as they are.
      if (isOwn && isDefinedOutside(access.array(), loop))
        stencil.touches.push_back(*touch);
      continue;
    }
    if (access.asWrite() ? !isOwn : !touch || (!isOwn && !seesOldCell(access, forall)))
      return false;
    // A rule keeps an index near the anchor only if the anchor is inside.
    for (unsigned axis = 0; axis < rank; ++axis)
      for (Access write : writes)
        if (access.folds(axis) &&
            (write.rank() != rank || !isSameIndex(access.extent(axis), write.extent(axis))))
          return false;
    stencil.touches.push_back(*touch);
  }
  // An array that is only written is a field too, unless it just has a row for each step.
  auto isFixed = [](const Subscript &anchor) { return !anchor.pointAxis; };
  for (Access write : writes)
    if (!evolves(write.array()) && llvm::any_of(stencil.anchors, isFixed))
      return false;
  for (const Statement::Touch &touch : stencil.touches)
    fields[touch.access.array()].evolves |= bool(touch.access.asWrite());
  statement = stencil;
  return true;
}

bool Step::findPeriods() {
  periods.resize(rank);
  for (auto &[op, statement] : statements)
    for (const Statement::Touch &touch : statement.touches)
      for (unsigned axis = 0; axis < rank; ++axis)
        if (touch.access.rule(axis) == ir::Rule::Periodic)
          periods[axis] = touch.access.extent(axis);
  for (auto &[array, field] : fields)
    for (auto [period, extent] : llvm::zip(periods, ir::extentsOf(array)))
      if (field.evolves && period && !isSameIndex(period, extent))
        return decline("the arrays differ in the extent of a periodic axis");
  return true;
}

bool Step::findEdges(Statement &statement) {
  for (const Statement::Touch &touch : statement.touches) {
    if (!touch.isShared)
      continue;
    Access access = touch.access;
    fields[access.array()].isShared = true;
    SmallVector<Statement::Edge> &edges = statement.shared[access.array()];
    edges.resize(rank);
    for (auto [axis, edge] : llvm::enumerate(edges)) {
      ir::Rule rule = access.rule(axis);
      if (statement.kind != Kind::Stencil || rule == ir::Rule::Inside)
        continue;
      Value fill = rule == ir::Rule::Constant ? access.asRead().getFills()[axis] : Value();
      if ((periods[axis] && rule != ir::Rule::Periodic) ||
          (edge.rule != ir::Rule::Inside && (edge.rule != rule || edge.fill != fill)) ||
          (fill && !isDefinedOutside(fill, statement.op)))
        return decline("`" + nameOf(access.array()) +
                       "` has a boundary rule that differs from another on its axis");
      edge = {rule, fill};
    }
  }
  return true;
}

// Points

bool Step::isSource(Statement &statement) const {
  Statement source{statement.op, Kind::Source};
  for (Access access : Access::under(statement.op)) {
    if (access.asRead() && !evolves(access.array()))
      continue;
    // Of two writes to one cell, each tile might let another win.
    ir::WriteOp write = access.asWrite();
    if (!write || !evolves(access.array()) ||
        access.type().getElement() != access.type().getValueType() ||
        (!write.getAdds() && isa<ir::ForallOp>(statement.op)))
      return false;
    source.touches.push_back({access, {}, SmallVector<Reach>(rank)});
  }
  statement = source;
  return true;
}

bool Step::isReceiver(Statement &statement) const {
  Statement receiver{statement.op, Kind::Receiver};
  Value time = loop->getRegion(0).getArgument(0);
  for (Access access : Access::under(statement.op)) {
    if (access.asWrite()) {
      // Tiles are at different steps at one time, so no two steps or statements may share a cell.
      auto isApart = [&](Operation *user) {
        return !loop->isAncestor(user) ||
               (statement.op->isAncestor(user) &&
                llvm::any_of(llvm::seq(access.rank()), [&](unsigned axis) {
                  return access.index(axis) == time && Access(user).index(axis) == time;
                }));
      };
      if (evolves(access.array()) || receiver.touches.empty() ||
          !llvm::all_of(access.array().getUsers(), isApart))
        return false;
      continue;
    }
    if (!evolves(access.array()))
      continue;
    // The first read is the anchor. What tile holds it must be known before the op around it runs.
    Access anchor = receiver.touches.empty() ? access : receiver.touches[0].access;
    Operation *outermost = receiver.body().findAncestorOpInBlock(*anchor.op);
    Statement::Touch touch{access};
    for (unsigned axis = 0; axis < rank; ++axis) {
      std::optional<int64_t> distance = distanceBetween(anchor.index(axis), access.index(axis));
      if (!distance || access.folds(axis) || !isDefinedOutside(anchor.index(axis), outermost))
        return false;
      touch.offsets.push_back({*distance, *distance});
      touch.reach.push_back(touch.offsets.back().with({}));
    }
    receiver.touches.push_back(touch);
  }
  statement = receiver;
  return !receiver.touches.empty();
}

// Questions

static void widen(Step::Halo &halo, Step::Halo by, Reach reach = {}) {
  halo = {std::max(halo.below, by.below - reach.low), std::max(halo.above, by.above + reach.high)};
}

SmallVector<Step::Halo> Step::haloAfter(int64_t depth) const {
  SmallVector<Halo> halos(rank);
  for (auto [axis, all] : llvm::enumerate(halos)) {
    DenseMap<Value, Halo> spoilt;
    for (int64_t step = 0; step < depth; ++step)
      for (Operation &op : loop->getRegion(0).front()) {
        if (isa<ir::SwapOp, ir::CopyOp>(op)) {
          Halo first = spoilt.lookup(op.getOperand(0)), second = spoilt.lookup(op.getOperand(1));
          spoilt[op.getOperand(0)] = second;
          spoilt[op.getOperand(1)] = isa<ir::SwapOp>(op) ? first : second;
        }
        const auto *entry = statements.find(&op);
        if (entry == statements.end() || entry->second.kind == Kind::Source)
          continue;
        Halo own;
        for (const Statement::Touch &touch : entry->second.touches)
          widen(own, spoilt.lookup(touch.access.array()), touch.reach[axis]);
        for (const Statement::Touch &touch : entry->second.touches)
          if (touch.access.asWrite())
            spoilt[touch.access.array()] = own;
        widen(all, own);
      }
  }
  return halos;
}

SmallVector<Step::Halo> Step::padding(Value field) const {
  SmallVector<Halo> halos(rank);
  for (const auto &[op, statement] : statements)
    for (const Statement::Touch &touch : statement.touches)
      if (statement.kind == Kind::Stencil && touch.access.array() == field)
        for (auto [halo, reach] : llvm::zip(halos, touch.reach))
          widen(halo, {}, reach);
  return halos;
}

SmallVector<Value> Step::results() const {
  SmallVector<Value> arrays;
  for (const auto &[array, field] : fields)
    if (field.evolves && field.lasts)
      arrays.push_back(array);
  return arrays;
}

bool Step::hasPointStatements() const {
  return llvm::any_of(statements, [](auto &entry) { return entry.second.kind != Kind::Stencil; });
}

} // namespace hpk::compiler
