// ParallelizeReductions: give every large reduction one form, a `forall` that accumulates.
//
//   %m = hpk.reduce max [0] to [%n] {        store -inf, %max
//     hpk.yield %x                     =>    hpk.forall [0] to [%n] { hpk.accumulate max %max, %x }
//   }                                        %m = load %max
//
// `total[0] += x` in a forall takes the same form, since atomics on one cell are slow, and stop
// counting in f32 once the total dwarfs the terms.
// Runs after GroupSerialWork has claimed the small reductions.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Facts.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_PARALLELIZEREDUCTIONS
#include "Passes.h.inc"

namespace {

void parallelize(ir::ReduceOp reduce) {
  Builder b(reduce);
  StringRef name = nameOf(reduce).empty() ? stringifyEnum(reduce.getCombiner()) : nameOf(reduce);
  Value total = b.variable(name, b.identity(reduce.getCombiner(), reduce.getType()));
  std::string label = (reduce->getParentOfType<func::FuncOp>().getName() + "_" + name).str();
  auto forall = ir::ForallOp::create(b, label, reduce.getBegins(), reduce.getEnds());
  forall.getRegion().takeBody(reduce.getRegion());
  inheritAnnotations(forall, reduce);
  reduce.replaceAllUsesWith(b.load(total));

  auto yield = cast<ir::YieldOp>(forall.getBody()->back());
  b.setInsertionPoint(yield);
  ir::AccumulateOp::create(b, reduce.getCombiner(), total, yield.getValue());
  yield.erase();
  reduce.erase();
}

/// Whether every iteration adds to one cell, which exists, of an array that is not written
/// otherwise.
bool addsToOneCell(Access write, ir::ForallOp forall) {
  if (!write.asWrite() || !write.asWrite().getAdds())
    return false;
  Facts facts;
  facts.assumeReached(forall);
  for (unsigned axis = 0; axis < write.rank(); ++axis) {
    if (!isInvariant(write.index(axis), forall))
      return false;
    Facts::Form index = facts.formOf(write.index(axis)), extent = facts.formOf(write.extent(axis));
    if (!facts.provesInside(index, extent))
      return false;
  }
  // Two additions to one narrow cell would narrow twice.
  bool narrows = write.type().getElement() != write.type().getValueType();
  return llvm::none_of(Access::under(forall), [&](Access other) {
    return other.op != write.op && other.asWrite() && other.array() == write.array() &&
           (narrows || !other.asWrite().getAdds());
  });
}

void accumulateInstead(ir::WriteOp write, ir::ForallOp forall) {
  Builder b(forall);
  Value total = b.variable(write.getLabel().str() + "_sum", b.zero(write.getValue().getType()));
  auto indices =
      llvm::map_to_vector(write.getIndices(), [&](Value index) { return hoist(b, index, forall); });
  b.setInsertionPointAfter(forall);
  Value sum = b.load(total);
  auto serial = ir::SerialOp::create(b, forall.getLabel().str() + "_add");
  b.fill(serial.getRegion(), 0, [&](ValueRange) {
    ir::WriteOp::create(b, write.getLabel(), write.getArray(), indices, write.getRules(), sum,
                        /*adds=*/true);
  });
  b.setInsertionPoint(write);
  ir::AccumulateOp::create(b, ir::Combiner::Sum, total, write.getValue());
  write.erase();
}

struct ParallelizeReductions : impl::ParallelizeReductionsBase<ParallelizeReductions> {
  void runOnOperation() override {
    SmallVector<Operation *> statements;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isa<ir::ReduceOp, ir::ForallOp, ir::SerialOp>(op))
        return WalkResult::advance();
      statements.push_back(op);
      return WalkResult::skip();
    });
    for (Operation *statement : statements) {
      if (auto reduce = dyn_cast<ir::ReduceOp>(statement)) {
        if (touchesArrays(reduce) || !hasFewPoints(reduce.getBegins(), reduce.getEnds()))
          parallelize(reduce);
      } else if (auto forall = dyn_cast<ir::ForallOp>(statement);
                 forall && !hasFewPoints(forall.getBegins(), forall.getEnds())) {
        for (Access access : Access::under(forall))
          if (addsToOneCell(access, forall))
            accumulateInstead(access.asWrite(), forall);
      }
    }
  }
};

} // namespace
} // namespace hpk::compiler
