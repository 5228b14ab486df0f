#include "compiler/conv/SumsAhead.h"

#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"
#include "compiler/conv/Normalize.h"
#include "compiler/conv/Slabs.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/WholeArrays.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace hpk::compiler {

SmallVector<ir::ReduceOp> sumsReachedIn(Operation *statement) {
  SmallVector<ir::ReduceOp> sums;
  statement->getRegion(0).walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto reduce = dyn_cast<ir::ReduceOp>(op);
    if (reduce && reduce.getCombiner() == ir::Combiner::Sum) {
      sums.push_back(reduce);
      return WalkResult::skip();
    }
    bool isBox =
        isa<ir::ReduceOp, ir::ForallOp>(op) &&
        llvm::all_of(op->getOperands(), [&](Value bound) { return isInvariant(bound, statement); });
    return isBox ? WalkResult::advance() : WalkResult::skip();
  });
  return sums;
}

/// From the statement's inwards.
static SmallVector<Value> indicesAround(ir::ReduceOp sum, Operation *statement) {
  SmallVector<Value> indices;
  for (Operation *op = sum; op != statement; op = op->getParentOp())
    indices.insert(indices.begin(), op->getBlock()->args_begin(), op->getBlock()->args_end());
  return indices;
}

static SmallVector<Value> buildExtents(Builder &b, ArrayRef<Value> indices, Operation *statement) {
  return llvm::map_to_vector(indices, [&](Value index) -> Value {
    Index begin = b(hoist(b, rangeOf(index)->begin, statement));
    return (b(hoist(b, rangeOf(index)->end, statement)) - begin).max(0);
  });
}

bool mayOutgrowResult(ir::ReduceOp sum, ir::ForallOp statement) {
  constexpr int64_t widestPool = 64;
  SmallVector<Value> indices = indicesAround(sum, statement);
  return llvm::none_of(Access::under(statement), [&](Access access) {
    SmallVector<Value> begins, ends;
    for (Value index : indices)
      if (llvm::none_of(llvm::seq(access.rank()), [&](unsigned axis) {
            return distanceBetween(index, access.index(axis)).has_value();
          })) {
        begins.push_back(rangeOf(index)->begin);
        ends.push_back(rangeOf(index)->end);
      }
    return access.asWrite() && hasFewPoints(begins, ends, widestPool);
  });
}

void makeRoomFor(ir::ReduceOp sum, ir::ForallOp statement) {
  // Smaller slabs would not be worth their launches.
  constexpr int64_t leastBytes = 16 << 20;
  Builder b(statement);
  llvm::SetVector<Value> arrays;
  for (Access access : Access::under(statement))
    arrays.insert(access.array());
  Index bytes = b(0);
  for (Value array : arrays)
    bytes = bytes + buildBytes(b, array);
  Slabs slabs(b, buildExtents(b, indicesAround(sum, statement), statement),
              statement.getEnds().size(), bytes.max(leastBytes) / host::bytesOf(sum.getType()));
  slabs.cut(statement);
  if (!slabs.heights.empty())
    noteApplied(statement, "runs in as many slabs as keep its stored sums within the workspace");
}

bool moveAhead(ir::ReduceOp sum, Operation *statement, function_ref<bool(ir::ReduceOp)> rebuild) {
  Trial trial(statement);
  Builder &b = trial.b;
  SmallVector<Value> indices = indicesAround(sum, statement);
  SmallVector<Value> extents = buildExtents(b, indices, statement);
  auto begins = llvm::map_to_vector(
      indices, [&](Value index) { return hoist(b, rangeOf(index)->begin, statement); });
  Value array = b.declareArray("sum", sum.getType(), extents), total;
  SmallVector<Value> zeros(extents.size(), b(0));
  auto whole = dyn_cast<ir::ForallOp>(statement);
  StringRef kernel =
      whole ? kernelNameOf(whole) : statement->getParentOfType<func::FuncOp>().getName();
  std::string label = kernel.str() + "_sum";
  ir::ForallOp ahead = b.forall(label, zeros, extents, [&](ValueRange point) {
    IRMapping mapping;
    for (auto [index, counter, begin] : llvm::zip(indices, point, begins))
      mapping.map(index, Value(b(named(nameOf(index), counter)) + begin));
    total = copySlice(b, sum, statement, mapping);
    b.write(array, point, total);
  });
  inheritAnnotations(ahead, statement);
  if (!rebuild(total.getDefiningOp<ir::ReduceOp>()))
    return false;
  ahead.erase();
  trial.keep();

  b.setInsertionPoint(sum);
  SmallVector<Value> cell;
  for (auto [index, begin] : llvm::zip(indices, begins))
    cell.push_back(b(index) - begin);
  sum.replaceAllUsesWith(b.read(array, cell));
  sum.erase();
  return true;
}

} // namespace hpk::compiler
