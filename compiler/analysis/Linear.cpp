#include "compiler/analysis/Linear.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

/// Values can share operands, so an unbounded walk could take exponential time.
constexpr int maxDepth = 12;
/// Factors and constants stay below this, so that sums and products of two cannot overflow.
constexpr int64_t maxMagnitude = int64_t(1) << 30;

Linear Linear::operator+(const Linear &other) const {
  Linear sum = *this;
  sum.constant += other.constant;
  for (auto [value, factor] : other.terms)
    sum.terms[value] += factor;
  sum.terms.remove_if([](const auto &term) { return term.second == 0; });
  return sum;
}

Linear Linear::operator*(int64_t factor) const {
  Linear product;
  if (factor == 0)
    return product;
  product.constant = constant * factor;
  for (auto [value, own] : terms)
    product.terms[value] = own * factor;
  return product;
}

std::optional<int64_t> Linear::asConstant() const {
  return terms.empty() ? std::optional(constant) : std::nullopt;
}

static bool isSmall(int64_t number) { return number > -maxMagnitude && number < maxMagnitude; }

static Linear linearize(Value index, Arithmetic arithmetic, int depth);

static std::optional<Linear> decompose(Value index, Arithmetic arithmetic, int depth) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return isSmall(*constant) ? std::optional(Linear{{}, *constant}) : std::nullopt;
  Operation *op = index.getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) || depth == maxDepth)
    return std::nullopt;
  if (arithmetic == Arithmetic::Exact &&
      !cast<arith::ArithIntegerOverflowFlagsInterface>(op).hasNoSignedWrap())
    return std::nullopt;

  Linear lhs = linearize(op->getOperand(0), arithmetic, depth + 1);
  Linear rhs = linearize(op->getOperand(1), arithmetic, depth + 1);
  if (!isa<arith::MulIOp>(op))
    return isa<arith::AddIOp>(op) ? lhs + rhs : lhs - rhs;
  if (lhs.asConstant())
    std::swap(lhs, rhs);
  return rhs.asConstant() ? std::optional(lhs * rhs.constant) : std::nullopt;
}

static Linear linearize(Value index, Arithmetic arithmetic, int depth) {
  std::optional<Linear> form = decompose(index, arithmetic, depth);
  if (form && isSmall(form->constant) &&
      llvm::all_of(llvm::make_second_range(form->terms), isSmall))
    return *form;
  Linear term;
  term.terms[index] = 1;
  return term;
}

Linear linearize(Value index, Arithmetic arithmetic) { return linearize(index, arithmetic, 0); }

std::optional<int64_t> distanceBetween(Value from, Value to) {
  return (linearize(to) - linearize(from)).asConstant();
}

std::optional<LoopRange> rangeOf(Value index) {
  auto argument = dyn_cast<BlockArgument>(index);
  if (!argument)
    return std::nullopt;
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned axis = argument.getArgNumber();
  if (auto forall = dyn_cast<ir::ForallOp>(owner))
    return LoopRange{owner, forall.getBegins()[axis], forall.getEnds()[axis]};
  if (auto reduce = dyn_cast<ir::ReduceOp>(owner))
    return LoopRange{owner, reduce.getBegins()[axis], reduce.getEnds()[axis]};
  if (auto loop = dyn_cast<scf::ForOp>(owner); loop && axis == 0)
    return LoopRange{owner, loop.getLowerBound(), loop.getUpperBound()};
  return std::nullopt;
}

std::optional<int64_t> tripsOf(Value begin, Value end) {
  std::optional<int64_t> difference = distanceBetween(begin, end);
  return difference ? std::max<int64_t>(*difference, 0) : difference;
}

bool hasFewPoints(ValueRange begins, ValueRange ends, int64_t limit) {
  int64_t points = 1;
  for (auto [begin, end] : llvm::zip(begins, ends))
    points = std::min(points * tripsOf(begin, end).value_or(limit + 1), limit + 1);
  return points <= limit;
}

bool isDefinedOutside(Value value, Operation *scope) {
  return !scope->isAncestor(value.getParentBlock()->getParentOp());
}

static bool isInvariant(Value value, Operation *scope, int depth) {
  if (isDefinedOutside(value, scope))
    return true;
  Operation *op = value.getDefiningOp();
  return op && depth < maxDepth && op->getNumRegions() == 0 && isPure(op) &&
         llvm::all_of(
             op->getOperands(),
             [&](Value operand) { return isInvariant(operand, scope, depth + 1); });
}

bool isInvariant(Value value, Operation *scope) { return isInvariant(value, scope, 0); }

Value hoist(Builder &b, Value value, Operation *scope) {
  if (isDefinedOutside(value, scope))
    return value;
  IRMapping operands;
  for (Value operand : value.getDefiningOp()->getOperands())
    operands.map(operand, hoist(b, operand, scope));
  return b.clone(*value.getDefiningOp(), operands)->getResult(0);
}

bool hasInvariantBounds(const Linear &form, Operation *scope) {
  return llvm::all_of(llvm::make_first_range(form.terms), [&](Value term) {
    if (isInvariant(term, scope))
      return true;
    std::optional<LoopRange> range = rangeOf(term);
    return range && isInvariant(range->begin, scope) && isInvariant(range->end, scope);
  });
}

std::pair<Index, Index> buildBounds(Builder &b, const Linear &form, Operation *scope) {
  Index least = b(0), greatest = b(0);
  for (auto [term, factor] : form.terms) {
    std::optional<LoopRange> range = isInvariant(term, scope) ? std::nullopt : rangeOf(term);
    Index first = b(hoist(b, range ? range->begin : term, scope));
    Index last = range ? b(hoist(b, range->end, scope)) - 1 : first;
    // A loop has at most 2^56 trips. Cut short, the span is still beyond any array, but cannot
    // wrap.
    if (range && std::abs(factor) > 16)
      last = last.min(first + (int64_t(1) << 58) / std::abs(factor));
    least = least + (factor > 0 ? first : last) * factor;
    greatest = greatest + (factor > 0 ? last : first) * factor;
  }
  return {least + form.constant, greatest + form.constant};
}

llvm::SetVector<Value> sourcesOf(Value value, Operation *scope) {
  llvm::SetVector<Value> needed;
  needed.insert(value);
  auto addOperands = [&](Operation *op) { needed.insert_range(op->getOperands()); };
  for (size_t next = 0; next < needed.size(); ++next) {
    Value each = needed[next];
    Operation *op =
        isa<BlockArgument>(each) ? each.getParentBlock()->getParentOp() : each.getDefiningOp();
    // An index depends on its loop's bounds, and a result on all that its op holds.
    if (scope->isProperAncestor(op))
      isa<BlockArgument>(each) ? addOperands(op) : op->walk(addOperands);
  }
  return needed;
}

std::optional<Shift> asShift(Value index, Operation *forall) {
  Linear form = linearize(index);
  if (form.terms.size() != 1 || form.terms.front().second != 1)
    return std::nullopt;
  auto argument = dyn_cast<BlockArgument>(form.terms.front().first);
  if (!argument || argument.getOwner()->getParentOp() != forall)
    return std::nullopt;
  return Shift{argument, form.constant};
}

Value buildHasPoints(Builder &b, ValueRange begins, ValueRange ends) {
  Value hasPoints = b.boolean(true);
  for (auto [begin, end] : llvm::zip(begins, ends))
    hasPoints = b.both(hasPoints, b(begin) < end);
  return hasPoints;
}

} // namespace hpk::compiler
