// HoistReductions: compute a reduction once if all points of a statement share it.
//
//   forall i { v[i] = u[i] / norm(u) }    =>    let n = norm(u); forall i { v[i] = u[i] / n }
//
// It would otherwise take quadratic time.
// Runs before RecognizeContractions, which would take it for a product with a vector.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Facts.h"
#include "compiler/analysis/Reach.h"

#include "compiler/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_HOISTREDUCTIONS
#include "Passes.h.inc"

namespace {

/// Whether each of its indices runs along an axis of its own in `read`.
bool staysWithin(ir::ReduceOp reduce, Access read) {
  SmallVector<Value> extents = llvm::to_vector(ir::extentsOf(read.array()));
  return llvm::all_of(reduce.getBody()->getArguments(), [&](Value index) {
    LoopRange range = *rangeOf(index);
    auto *axis = llvm::find_if(
        extents, [&](Value extent) { return distanceBetween(range.end, extent).has_value(); });
    if (axis == extents.end() || !getConstantIntValue(range.begin))
      return false;
    extents.erase(axis);
    return true;
  });
}

bool isLong(Operation *op) {
  auto reduce = dyn_cast<ir::ReduceOp>(op);
  return reduce && !hasFewPoints(reduce.getBegins(), reduce.getEnds());
}

/// Whether it cannot fail, and takes one pass over an array, so that it may run needlessly.
bool isHarmless(ir::ReduceOp reduce) {
  std::vector<Access> reads = Access::under(reduce);
  return !holdsAny<ir::FailOp>(reduce) && !holds(*reduce.getBody(), isLong) &&
         llvm::any_of(reads, [&](Access read) { return staysWithin(reduce, read); }) &&
         llvm::all_of(reads, [](Access read) {
           return llvm::all_of(llvm::seq(read.rank()), [&](unsigned axis) {
             Facts facts;
             return read.rule(axis) == ir::Rule::Constant || provesInside(facts, read, axis);
           });
         });
}

/// For a `forall` or a reduction.
void hoistFrom(Operation *statement);

/// It may fail or take long, so it runs only if a point may need it.
void moveAhead(ir::ReduceOp reduce, ArrayRef<Value> inputs, Operation *statement) {
  Builder b(reduce);
  b.setInsertionPoint(statement);
  Value isNeeded = buildIsReached(b, reduce, statement);
  Operation *copy = nullptr;
  auto compute = [&] {
    IRMapping outside;
    for (Value input : inputs)
      outside.map(input, hoist(b, input, statement));
    copy = b.clone(*reduce, outside);
    return copy->getResult(0);
  };
  reduce.replaceAllUsesWith(b.choose(isNeeded, compute, [&] { return b.zero(reduce.getType()); }));
  reduce.erase();
  if (copy)
    hoistFrom(copy);
}

void hoistFrom(Operation *statement) {
  // Once an inner one has left, the one around it may be harmless.
  for (bool hasMoved = true; std::exchange(hasMoved, false);)
    statement->getRegion(0).walk<WalkOrder::PreOrder>([&](ir::ReduceOp reduce) {
      llvm::SetVector<Value> inputs(llvm::from_range, reduce->getOperands());
      getUsedValuesDefinedAbove(reduce.getRegion(), inputs);
      if (!isLong(reduce) ||
          !llvm::all_of(inputs, [&](Value input) { return isInvariant(input, statement); }) ||
          !(isAlwaysReached(reduce, statement) || isHarmless(reduce)))
        return WalkResult::advance();
      moveAhead(reduce, inputs.getArrayRef(), statement);
      hasMoved = true;
      return WalkResult::skip();
    });
}

struct HoistReductions : impl::HoistReductionsBase<HoistReductions> {
  void runOnOperation() override {
    SmallVector<Operation *> statements;
    getOperation().walk([&](Operation *op) {
      if (isa<ir::ForallOp, ir::ReduceOp>(op) && !ir::launchAround(op) &&
          !op->getParentOfType<ir::ReduceOp>())
        statements.push_back(op);
    });
    llvm::for_each(statements, hoistFrom);
  }
};

} // namespace
} // namespace hpk::compiler
