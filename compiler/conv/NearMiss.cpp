#include "compiler/conv/NearMiss.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"

namespace hpk::compiler {

static SmallVector<Value> indicesAround(Operation *op) {
  SmallVector<Value> indices;
  while ((op = op->getParentOfType<ir::ForallOp>()))
    llvm::append_range(indices, op->getRegion(0).getArguments());
  return indices;
}

static bool hasRowsAndColumns(arith::MulFOp product, ir::ForallOp statement) {
  constexpr size_t maxIndices = 64;
  SmallVector<Value> outputs = indicesAround(product);
  auto indicesOfReads = [&](Value factor) {
    uint64_t bits = 0;
    for (ir::ReadOp read : opsBehind<ir::ReadOp>(factor, statement))
      if (touchesArrays(read))
        bits |= dependenceOf(read, ArrayRef(outputs).take_front(maxIndices), statement);
    return bits;
  };
  uint64_t left = indicesOfReads(product.getLhs()), right = indicesOfReads(product.getRhs());
  return (left & ~right) != 0 && (right & ~left) != 0;
}

static std::string whyNotSummed(arith::MulFOp product, ir::ForallOp statement) {
  std::string whyNot;
  bool isInSum = false;
  for (Operation *op = product->getParentOp(); op != statement; op = op->getParentOp()) {
    auto reduce = dyn_cast<ir::ReduceOp>(op);
    if (!isInSum && reduce && reduce.getCombiner() == ir::Combiner::Sum) {
      isInSum = true;
      whyNot = "the term of its sum is more than a product, or is under a test of data";
    }
    if (isInSum && isa<scf::IfOp>(op))
      whyNot = "its sum is under a condition within the statement";
    else if (isa<ir::ReduceOp, ir::ForallOp>(op) && isInSum &&
             !llvm::all_of(op->getOperands(),
                           [&](Value bound) { return isInvariant(bound, statement); }))
      whyNot = "the bounds of a loop in it differ from point to point";
  }
  bool isAdded = llvm::any_of(product->getUsers(), [](Operation *user) {
    auto write = dyn_cast<ir::WriteOp>(user);
    return write && write.getAdds() && write.getIndices().size() < indicesAround(user).size();
  });
  if (whyNot.empty() && isAdded)
    return "it does more than add to one array, or it is not plain which terms reach each cell";
  return whyNot;
}

std::string whyNoSumIn(ir::ForallOp statement) {
  std::string whyNot;
  statement.walk([&](arith::MulFOp product) {
    if (whyNot.empty() && hasRowsAndColumns(product, statement))
      whyNot = whyNotSummed(product, statement);
  });
  return whyNot;
}

} // namespace hpk::compiler
