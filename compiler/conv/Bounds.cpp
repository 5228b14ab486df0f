#include "compiler/conv/Bounds.h"

namespace hpk::compiler {

Value buildHasPoints(Builder &b, ArrayRef<Value> indices) {
  Value hasPoints = b.boolean(true);
  for (Value index : indices)
    hasPoints = b.both(hasPoints, b(0) < rangeOf(index)->end);
  return hasPoints;
}

std::pair<Index, Index> buildExtremes(Builder &b, const Affine &subscript, ArrayRef<Value> indices,
                                      Operation *scope) {
  constexpr int64_t beyond = int64_t(1) << 58;
  Index least = subscript.offset.build(b, scope).max(-beyond).min(beyond), greatest = least;
  for (const auto &[index, coefficient] : subscript.terms) {
    Index last = b(rangeOf(indices[index])->end) - 1, factor = coefficient.build(b, scope);
    if (factor.constant() == 1) {
      greatest = greatest + last;
      continue;
    }
    Index most = b(beyond) / last.max(1);
    Index span = factor.max(b(0) - most).min(most) * last;
    least = least + span.min(0);
    greatest = greatest + span.max(0);
  }
  return {least, greatest};
}

static void check(Builder &b, Operand operand, ArrayRef<Value> indices, Operation *scope) {
  Access access = operand.access;
  Value reached = buildHasPoints(b, indices);
  b.setLoc(Builder(access.op).getLoc());
  for (auto [axis, subscript] : llvm::enumerate(operand.subscripts)) {
    if (access.rule(axis) == ir::Rule::Inside || access.rule(axis) == ir::Rule::Constant)
      continue;
    auto [least, greatest] = buildExtremes(b, subscript, indices, scope);
    auto require = [&, axis = axis](Value condition, Value index) {
      b.when(b.both(reached, b.negate(condition)), [&] { failOutside(b, access, axis, index); });
    };
    if (access.folds(axis)) {
      require(b(0) < access.extent(axis), least);
      access.asRead().setNonEmpty(true);
      continue;
    }
    Facts facts;
    Facts::Form index = facts.formOf(access.index(axis)),
                extent = facts.formOf(access.extent(axis));
    if (!facts.provesLess(Facts::constant(-1), index))
      require(least >= 0, least);
    if (!facts.provesLess(index, extent))
      require(greatest < access.extent(axis), greatest);
    access.setRule(axis, ir::Rule::Inside);
  }
}

void checkOnHost(const Contraction &contraction) {
  ir::ForallOp forall = contraction.forall;
  Builder b(forall);
  for (const Operand &factor : {contraction.image, contraction.filter})
    check(b, factor, contraction.indices, forall);
  ArrayRef<Value> outputs = ArrayRef(contraction.indices).take_front(forall.getEnds().size());
  for (Access access : Access::under(forall))
    if (access.op->getParentOp() == forall)
      if (std::optional<Operand> operand = Operand::of(access, outputs, forall))
        check(b, *operand, outputs, forall);
}

} // namespace hpk::compiler
