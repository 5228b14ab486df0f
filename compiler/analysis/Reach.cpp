#include "compiler/analysis/Reach.h"

#include "compiler/analysis/Linear.h"

namespace hpk::compiler {

bool isAlwaysReached(Operation *op, Operation *statement) {
  auto isFixed = [&](Value operand) { return isInvariant(operand, statement); };
  for (Operation *parent = op->getParentOp(); parent != statement; parent = parent->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(parent);
    if (loop ? !isFixed(loop.getLowerBound()) || !isFixed(loop.getUpperBound())
             : !isa<scf::IfOp, ir::ReduceOp>(parent) ||
                   !llvm::all_of(parent->getOperands(), isFixed))
      return false;
  }
  return true;
}

Value buildIsReached(Builder &b, Operation *op, Operation *statement) {
  Value reached = b.boolean(true);
  for (Block *block = op->getBlock(); block != statement->getBlock();
       block = block->getParentOp()->getBlock()) {
    auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
    if (branch && isInvariant(branch.getCondition(), statement)) {
      Value condition = hoist(b, branch.getCondition(), statement);
      reached = b.both(block == branch.thenBlock() ? condition : b.negate(condition), reached);
    }
    for (Value argument : llvm::reverse(block->getArguments())) {
      std::optional<LoopRange> range = rangeOf(argument);
      if (!range || !isInvariant(range->begin, statement) || !isInvariant(range->end, statement))
        continue;
      Index begin = b(hoist(b, range->begin, statement));
      reached = b.both(begin < hoist(b, range->end, statement), reached);
    }
  }
  return reached;
}

} // namespace hpk::compiler
