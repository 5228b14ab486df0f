#include "compiler/sparse/Hoist.h"

#include "compiler/analysis/Linear.h"
#include "compiler/ir/Sparse.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace hpk::compiler::sparse {

static SmallVector<Operation *> writersIn(Operation *loop, Value matrix) {
  return llvm::filter_to_vector(matrix.getUsers(), [&](Operation *user) {
    return loop->isAncestor(user) && hasEffect<MemoryEffects::Write>(user, matrix);
  });
}

/// Whether the op's matrices are known to fit each other. If not, a check in the loop guards it.
static bool shapesAgree(Operation *op) {
  auto shapeOf = [](Value matrix) {
    return llvm::to_vector_of<Value>(matrix.getDefiningOp()->getOperands().take_back(2));
  };
  SmallVector<Value> wanted = shapeOf(op->getOperand(0));
  if (isa<csr::TransposeOp>(op))
    std::swap(wanted[0], wanted[1]);
  return llvm::all_of(op->getOperands().drop_front(), [&](Value operand) {
    return !isa<ir::CsrType>(operand.getType()) ||
           llvm::equal(shapeOf(operand), wanted, isSameIndex);
  });
}

/// The op that alone fills the matrix, before any other uses it. These cannot fail, and give no
/// more entries than they take, so they do no harm ahead of a loop that has no trips.
static Operation *invariantProducer(csr::DeclareOp matrix, LoopLikeOpInterface loop) {
  SmallVector<Operation *> writers = writersIn(loop, matrix);
  if (writers.size() != 1)
    return nullptr;
  Operation *producer = writers[0];
  if (!isa<csr::CopyOp, csr::ScaleOp, csr::TransposeOp, csr::LowerOp, csr::UpperOp, csr::AddOp,
           csr::SubtractOp>(producer) ||
      producer->getBlock() != matrix->getBlock() || !shapesAgree(producer))
    return nullptr;
  auto comesEarlier = [&](Operation *user) {
    return matrix->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(producer);
  };
  auto isInvariant = [&](Value operand) {
    return loop.isDefinedOutsideOfLoop(operand) && writersIn(loop, operand).empty();
  };
  bool moves = llvm::none_of(matrix->getUsers(), comesEarlier) &&
               llvm::all_of(matrix->getOperands(), isInvariant) &&
               llvm::all_of(producer->getOperands().drop_front(), isInvariant);
  return moves ? producer : nullptr;
}

void hoistInvariantMatrices(Operation *root) {
  root->walk([](LoopLikeOpInterface loop) {
    for (Region *region : loop.getLoopRegions())
      for (csr::DeclareOp matrix : llvm::to_vector(region->getOps<csr::DeclareOp>()))
        if (Operation *producer = invariantProducer(matrix, loop)) {
          matrix->moveBefore(loop);
          producer->moveBefore(loop);
        }
  });
}

} // namespace hpk::compiler::sparse
