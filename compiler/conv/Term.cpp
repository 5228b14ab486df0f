#include "compiler/conv/Term.h"

#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"

namespace hpk::compiler {

/// Repeated squaring could otherwise make exponentially many factors.
constexpr size_t maxFactors = 16, maxSummed = 16, maxGuards = 32;

Term::Term(ir::ReduceOp sum) : forall(cast<ir::ForallOp>(sum->getParentOp())), sum(sum) {
  if (!addSum(sum))
    factors.push_back(sum);
}

bool Term::varies(Value value) const {
  return dependenceOf(value, summed, forall) != 0 ||
         llvm::any_of(opsBehind<ir::ReduceOp>(value, forall),
                      [&](ir::ReduceOp inner) { return sum->isAncestor(inner); });
}

void Term::add(Value value) {
  if (!varies(value))
    return scales.push_back(value);
  Operation *op = value.getDefiningOp();
  if (!op || factors.size() >= maxFactors)
    return factors.push_back(value);

  if (isa<arith::MulFOp, arith::ExtFOp, arith::NegFOp>(op) &&
      isa<Float32Type, Float64Type>(op->getOperand(0).getType())) {
    isNegated ^= isa<arith::NegFOp>(op);
    for (Value operand : op->getOperands())
      add(operand);
    return;
  }
  if (auto quotient = dyn_cast<arith::DivFOp>(op); quotient && !varies(quotient.getRhs())) {
    divisors.push_back(quotient.getRhs());
    return add(quotient.getLhs());
  }
  if (auto inner = dyn_cast<ir::ReduceOp>(op); inner && addSum(inner))
    return;
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && addGuarded(op, select.getTrueValue(), select.getFalseValue()))
    return;
  if (auto branch = dyn_cast<scf::IfOp>(op);
      branch && branch.getNumResults() == 1 &&
      addGuarded(op, branch.thenYield().getOperand(0), branch.elseYield().getOperand(0)))
    return;
  factors.push_back(value);
}

bool Term::addSum(ir::ReduceOp inner) {
  // The square of a sum is not a sum of products over one index.
  if (inner.getCombiner() != ir::Combiner::Sum || !sum->isAncestor(inner) ||
      llvm::is_contained(summed, inner.getBody()->getArgument(0)) ||
      summed.size() + inner.getEnds().size() > maxSummed ||
      !llvm::all_of(inner->getOperands(), [&](Value bound) { return isInvariant(bound, forall); }))
    return false;
  llvm::append_range(summed, inner.getBody()->getArguments());
  add(inner.getBody()->getTerminator()->getOperand(0));
  return true;
}

bool Term::addGuarded(Operation *choice, Value ifTrue, Value ifFalse) {
  Value condition = choice->getOperand(0);
  bool truth = matchPattern(ifFalse, m_AnyZeroFloat());
  if ((!truth && !matchPattern(ifTrue, m_AnyZeroFloat())) ||
      !opsBehind<ir::ReadOp>(condition, forall).empty())
    return false;
  size_t first = factors.size();
  add(truth ? ifTrue : ifFalse);
  addGuard({condition, truth, choice, llvm::to_vector(llvm::drop_begin(factors, first))});
  return true;
}

/// Splits a conjunction.
void Term::addGuard(const Guard &guard) {
  Operation *op = guard.condition.getDefiningOp();
  auto addPart = [&](Value part, bool truth) {
    addGuard({part, truth, guard.choice, guard.factors});
  };
  if (isa_and_nonnull<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_One()))
    return addPart(op->getOperand(0), !guard.truth);
  bool isConjunction =
      guard.truth ? isa_and_nonnull<arith::AndIOp>(op) : isa_and_nonnull<arith::OrIOp>(op);
  if (!isConjunction || guards.size() >= maxGuards)
    return guards.push_back(guard);
  for (Value part : op->getOperands())
    addPart(part, guard.truth);
}

} // namespace hpk::compiler
