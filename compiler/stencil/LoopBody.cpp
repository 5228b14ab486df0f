#include "compiler/stencil/LoopBody.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Linear.h"

#include "mlir/IR/Iterators.h"
#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {

llvm::SetVector<Value> changedArrays(Operation *root) {
  llvm::SetVector<Value> changed;
  root->walk([&](Operation *op) {
    if (isa<ir::WriteOp, ir::ZeroOp, ir::CopyOp, ir::SwapOp>(op))
      changed.insert(op->getOperand(0));
    if (auto swap = dyn_cast<ir::SwapOp>(op))
      changed.insert(swap.getSecond());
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

std::string whyBoundToHost(scf::ForOp loop) {
  llvm::SetVector<Value> changed = changedArrays(loop);
  std::string reason;
  loop.getBody()->walk([&](Operation *op) {
    bool onHost = !ir::launchAround(op);
    auto read = dyn_cast<ir::ReadOp>(op);
    if (isa<ir::AccumulateOp>(op))
      reason = "each step needs the result of a reduction";
    else if (!reason.empty() || !onHost)
      return;
    else if (isa<memref::StoreOp, memref::AllocaOp>(op))
      reason = "a scalar changes from step to step";
    else if (isa<scf::ForOp, scf::WhileOp>(op))
      reason = "it holds another loop";
    else if (read && changed.contains(read.getArray()))
      reason = ("the host reads `" + read.getLabel() + "` at each step").str();
  });
  return reason;
}

void moveHostWorkAhead(scf::ForOp loop) {
  SmallVector<Operation *> checks;
  loop.walk([&](Operation *op) {
    if (isa<memref::LoadOp>(op) && !ir::launchAround(op))
      op->moveBefore(loop);
    if (isa<ir::FailOp>(op) && !ir::launchAround(op))
      checks.push_back(op);
  });
  if (checks.empty())
    return;
  Operation *ahead = OpBuilder(loop).clone(*loop);
  ahead->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  ahead->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<ir::ForallOp, ir::SerialOp, ir::DeclareOp, ir::ZeroOp, ir::CopyOp, ir::SwapOp>(op))
      op->erase();
  });
  for (Operation *check : checks)
    check->erase();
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

} // namespace hpk::compiler
