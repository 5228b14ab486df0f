#include "compiler/analysis/Contents.h"

namespace hpk::compiler {

bool holds(Operation *root, function_ref<bool(Operation *)> test) {
  auto visit = [&](Operation *op) {
    return test(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(visit).wasInterrupted();
}

bool holds(Block &block, function_ref<bool(Operation *)> test) {
  return llvm::any_of(block, [&](Operation &op) { return holds(&op, test); });
}

bool isSparseWork(Operation *op) {
  auto holdsMatrix = [](TypeRange types) {
    return llvm::any_of(types, llvm::IsaPred<ir::CsrType>);
  };
  return isa<ir::SlotOp, ir::RequestOp>(op) || holdsMatrix(op->getOperandTypes()) ||
         holdsMatrix(op->getResultTypes());
}

llvm::SetVector<Value> changedArrays(Operation *root) {
  llvm::SetVector<Value> changed;
  root->walk([&](Operation *op) {
    if (isa<ir::WriteOp, ir::ZeroOp, ir::CopyOp, ir::SwapOp>(op))
      changed.insert(op->getOperand(0));
    if (auto swap = dyn_cast<ir::SwapOp>(op))
      changed.insert(swap.getSecond());
    if (isSparseWork(op))
      for (Value operand : op->getOperands())
        if (isa<ir::ArrayType>(operand.getType()) &&
            (isa<ir::RequestOp>(op) || hasEffect<MemoryEffects::Write>(op, operand)))
          changed.insert(operand);
  });
  return changed;
}

SmallVector<Operation *> statementsUnder(Operation *root) {
  SmallVector<Operation *> statements;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<ir::ForallOp, ir::SerialOp>(op))
      return WalkResult::advance();
    statements.push_back(op);
    return WalkResult::skip();
  });
  return statements;
}

SmallVector<Operation *> effectsOf(Operation *statement) {
  SmallVector<Operation *> effects;
  statement->walk([&](Operation *op) {
    if (isa<ir::WriteOp, ir::AccumulateOp, ir::FailOp>(op))
      effects.push_back(op);
  });
  return effects;
}

} // namespace hpk::compiler
