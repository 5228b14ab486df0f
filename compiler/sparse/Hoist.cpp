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

/// If not, a check in the loop stands between the op and its operands.
static bool haveOneShape(Value first, Value second) {
  auto shapeOf = [](Value matrix) { return matrix.getDefiningOp()->getOperands().take_back(2); };
  return llvm::equal(shapeOf(first), shapeOf(second), isSameIndex);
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
      producer->getBlock() != matrix->getBlock())
    return nullptr;
  if (isa<csr::AddOp, csr::SubtractOp>(producer) &&
      !haveOneShape(producer->getOperand(1), producer->getOperand(2)))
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
