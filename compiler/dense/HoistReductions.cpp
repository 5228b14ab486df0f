// HoistReductions: compute a reduction once if all points of a statement share it.
//
//   forall i { v[i] = u[i] / norm(u) }    =>    let n = norm(u); forall i { v[i] = u[i] / n }
//
// It would otherwise take quadratic time.
// Runs before RecognizeContractions, which would take it for a product with a vector.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Facts.h"

#include "compiler/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_HOISTREDUCTIONS
#include "Passes.h.inc"

namespace {

/// Whether it cannot fail, and runs over no more than its arrays, so that it may run needlessly.
bool isHarmless(ir::ReduceOp reduce) {
  auto endsWithAnArray = [&](Value index) {
    return llvm::any_of(Access::under(reduce), [&](Access read) {
      return llvm::any_of(ir::extentsOf(read.array()), [&](Value extent) {
        return distanceBetween(rangeOf(index)->end, extent).has_value();
      });
    });
  };
  return !holdsAny<ir::FailOp>(reduce) &&
         llvm::all_of(reduce.getBody()->getArguments(), endsWithAnArray) &&
         llvm::all_of(Access::under(reduce), [](Access read) {
           return llvm::all_of(llvm::seq(read.rank()), [&](unsigned axis) {
             Facts facts;
             return read.rule(axis) == ir::Rule::Constant || provesInside(facts, read, axis);
           });
         });
}

/// For a `forall` or a reduction, whose operands are its begins and then its ends.
void hoistFrom(Operation *statement);

/// It may fail, so it runs only if the statement has a point.
void moveAhead(ir::ReduceOp reduce, ArrayRef<Value> inputs, Operation *statement) {
  Builder b(reduce);
  b.setInsertionPoint(statement);
  unsigned rank = statement->getRegion(0).getNumArguments();
  ValueRange bounds = statement->getOperands();
  Value hasPoints = buildHasPoints(b, bounds.take_front(rank), bounds.slice(rank, rank));
  Operation *copy = nullptr;
  auto compute = [&] {
    IRMapping outside;
    for (Value input : inputs)
      outside.map(input, hoist(b, input, statement));
    copy = b.clone(*reduce, outside);
    return copy->getResult(0);
  };
  reduce.replaceAllUsesWith(b.choose(hasPoints, compute, [&] { return b.zero(reduce.getType()); }));
  reduce.erase();
  if (copy)
    hoistFrom(copy);
}

void hoistFrom(Operation *statement) {
  statement->getRegion(0).walk<WalkOrder::PreOrder>([&](ir::ReduceOp reduce) {
    llvm::SetVector<Value> inputs(llvm::from_range, reduce->getOperands());
    getUsedValuesDefinedAbove(reduce.getRegion(), inputs);
    if (hasFewPoints(reduce.getBegins(), reduce.getEnds()) ||
        !llvm::all_of(inputs, [&](Value input) { return isInvariant(input, statement); }) ||
        (reduce->getParentOp() != statement && !isHarmless(reduce)))
      return WalkResult::advance();
    moveAhead(reduce, inputs.getArrayRef(), statement);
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
