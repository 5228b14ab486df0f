#include "compiler/stencil/LoopBody.h"

#include "compiler/analysis/Linear.h"
#include "compiler/ir/Host.h"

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
    else if (isa<host::KernelOp>(op))
      reason = "it holds a convolution, a matrix product or a loop that is blocked already";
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

bool dependsOn(Value value, Value source, Operation *scope, DenseSet<Operation *> &seen) {
  if (value == source)
    return true;
  Operation *op = value.getDefiningOp();
  if (!op)
    op = value.getParentBlock()->getParentOp();
  if (!scope->isProperAncestor(op) || !seen.insert(op).second)
    return false;
  // An index depends on its loop's bounds, and a result on all that its op holds.
  bool depends = false;
  auto visit = [&](Operation *inner) {
    for (Value operand : inner->getOperands())
      depends = depends || dependsOn(operand, source, scope, seen);
  };
  isa<BlockArgument>(value) ? visit(op) : op->walk(visit);
  return depends;
}

bool keepsRecord(Access write, scf::ForOp loop) {
  Operation *statement = ir::launchAround(write.op);
  auto users = llvm::filter_to_vector(write.array().getUsers(),
                                      [&](Operation *user) { return loop->isAncestor(user); });
  if (!llvm::all_of(users, [&](Operation *user) {
        return isa<ir::WriteOp>(user) && statement->isAncestor(user);
      }))
    return false;
  llvm::SmallDenseSet<Value> indices;
  for (unsigned axis = 0; axis < write.rank(); ++axis) {
    if (!llvm::all_of(users, [&](Operation *user) {
          return isSameIndex(Access(user).index(axis), write.index(axis));
        }))
      continue;
    Linear form = linearize(write.index(axis));
    if (form.terms.erase(loop.getInductionVar()) &&
        llvm::all_of(form.terms, [&](auto term) { return isDefinedOutside(term.first, loop); }))
      return true;
    if (std::optional<Shift> shift = asShift(write.index(axis), statement))
      indices.insert(shift->index);
  }
  // As in `trace[t div 4, r]`: one point writes a cell at every step, and stays where it is.
  DenseSet<Operation *> seen;
  return indices.size() == statement->getRegion(0).getNumArguments() &&
         llvm::none_of(Access::under(statement), [&](Access read) {
           return read.asRead() && llvm::any_of(read.asRead().getIndices(), [&](Value index) {
                    return dependsOn(index, loop.getInductionVar(), loop, seen);
                  });
         });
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
