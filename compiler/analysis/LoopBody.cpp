#include "compiler/analysis/LoopBody.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/ir/Host.h"

#include "mlir/IR/Iterators.h"

namespace hpk::compiler {

std::string whyBoundToHost(scf::ForOp loop) {
  if (holds(loop, isSparseWork))
    return "it works on sparse matrices";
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
      reason = "each step brings a value back to the host";
  });
  return reason;
}

void keepOnlyHostWork(Operation *loop) {
  loop->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  loop->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isa<ir::ForallOp, ir::SerialOp, ir::DeclareOp, ir::ZeroOp, ir::CopyOp, ir::SwapOp>(op))
      op->erase();
  });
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
  keepOnlyHostWork(ahead);
  for (Operation *check : checks)
    check->erase();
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
  return indices.size() == statement->getRegion(0).getNumArguments() &&
         llvm::all_of(Access::under(statement), [&](Access access) {
           return access.array() == write.array() ||
                  llvm::none_of(llvm::seq(access.rank()), [&](unsigned axis) {
                    return dependsOn(access.index(axis), loop.getInductionVar(), loop);
                  });
         });
}

} // namespace hpk::compiler
