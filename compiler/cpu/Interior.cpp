#include "compiler/cpu/Interior.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

Interior::Interior(Builder &b, ir::ForallOp forall) : forall(forall) {
  for (auto [begin, end] : llvm::zip(forall.getBegins(), forall.getEnds())) {
    begins.push_back(b(begin));
    ends.push_back(b(end));
  }
  for (Access access : Access::under(forall))
    for (unsigned axis = 0; axis < access.rank(); ++axis)
      if (access.rule(axis) != ir::Rule::Inside)
        if (std::optional<unsigned> own = keepInside(b, access.index(axis), access.extent(axis)))
          settled.push_back({.op = access.op, .axis = *own, .axisOfAccess = axis});
  forall.walk([&](Operation *op) {
    if (auto guard = dyn_cast<arith::CmpIOp>(op))
      settleGuard(b, guard);
    if (isa<ir::InsideOp, ir::FoldOp>(op))
      if (std::optional<unsigned> own = keepInside(b, op->getOperand(0), op->getOperand(1)))
        settled.push_back({op, *own});
  });
}

/// Takes the one index of the forall out of `form`, and returns it with its factor.
static std::pair<BlockArgument, int64_t> takeIndex(Linear &form, ir::ForallOp forall) {
  auto used = llvm::filter_to_vector(forall.getBody()->getArguments(),
                                     [&](Value index) { return form.terms.contains(index); });
  if (used.size() != 1)
    return {};
  int64_t factor = form.terms[used[0]];
  form.terms.erase(used[0]);
  return {used[0], factor};
}

std::optional<unsigned> Interior::keepInside(Builder &b, Value index, Value extent) {
  Linear rest = linearize(index);
  auto [own, factor] = takeIndex(rest, forall);
  if (!own || !hasInvariantBounds(rest, forall) || !isInvariant(extent, forall))
    return std::nullopt;

  // So low <= factor * i <= high. An offset too far out for that arithmetic is first drawn in, to
  // where the box is empty all the same.
  constexpr int64_t far = int64_t(1) << 60;
  auto [least, greatest] = buildBounds(b, rest, forall);
  Index low = b(0) - least.max(-far);
  Index high = b(hoist(b, extent, forall)) - 1 - greatest.max(least).max(-far).min(far);
  if (factor < 0)
    std::tie(low, high, factor) = std::tuple(b(0) - high, b(0) - low, -factor);
  unsigned axis = own.getArgNumber();
  begins[axis] = begins[axis].max((low + (factor - 1)).floorDiv(factor));
  ends[axis] = ends[axis].min(high.floorDiv(factor) + 1);
  return axis;
}

/// A test such as `i > 0` or `j == N - 1` has one answer everywhere but near an edge.
void Interior::settleGuard(Builder &b, arith::CmpIOp guard) {
  if (!guard.getLhs().getType().isIndex() || guard.getPredicate() >= arith::CmpIPredicate::ult)
    return;
  Linear rest =
      linearize(guard.getLhs(), Arithmetic::Exact) - linearize(guard.getRhs(), Arithmetic::Exact);
  auto [own, factor] = takeIndex(rest, forall);
  if (std::abs(factor) != 1 ||
      !llvm::all_of(rest.terms, [&](auto term) { return isInvariant(term.first, forall); }))
    return;

  Linear threshold = rest * -factor;
  auto isNear = [&](const Linear &edge) {
    constexpr int64_t margin = 32;
    return std::abs((threshold - edge).asConstant().value_or(margin + 1)) <= margin;
  };
  bool isNearEnd = llvm::any_of(Access::under(forall), [&, own = own](Access access) {
    return llvm::any_of(llvm::seq(access.rank()), [&](unsigned axis) {
      return linearize(access.index(axis)).terms.contains(own) &&
             isNear(linearize(access.extent(axis)));
    });
  });
  if (!isNear(Linear()) && !isNearEnd)
    return;

  // Which way the index lies from the threshold, and whether the threshold itself answers alike.
  int64_t side = isNear(Linear()) ? 1 : -1;
  auto answerAt = [&](int64_t difference) {
    return arith::applyCmpPredicate(guard.getPredicate(), APInt(64, difference, /*isSigned=*/true),
                                    APInt(64, 0));
  };
  bool answer = answerAt(side * factor);
  Index nearest = buildBounds(b, threshold, forall).first + (answerAt(0) == answer ? 0 : side);
  unsigned axis = own.getArgNumber();
  if (side > 0)
    begins[axis] = begins[axis].max(nearest);
  else
    ends[axis] = ends[axis].min(nearest + 1);
  settled.push_back({.op = guard, .axis = axis, .answerOfTest = answer});
}

bool Interior::settlesOtherThan(unsigned axis) const {
  return llvm::any_of(settled, [&](const Settled &each) { return each.axis != axis; });
}

void Interior::simplify(const IRMapping &copies, std::optional<unsigned> onlyAxis) const {
  for (const Settled &each : settled) {
    if (onlyAxis && each.axis != *onlyAxis)
      continue;
    Operation *copy = copies.lookup(each.op);
    if (isa<ir::ReadOp, ir::WriteOp>(copy))
      Access(copy).setRule(each.axisOfAccess, ir::Rule::Inside);
    else if (auto fold = dyn_cast<ir::FoldOp>(copy))
      fold.replaceAllUsesWith(fold.getIndex());
    else
      copy->getResult(0).replaceAllUsesWith(Builder(copy).boolean(each.answerOfTest));
  }
}

} // namespace hpk::compiler
