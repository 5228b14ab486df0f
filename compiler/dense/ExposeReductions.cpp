// ExposeReductions: find the sum in a `+=` that runs along a spare axis.
//
//   forall i, j { y[i] += a[i, j] * x[j] }    =>   forall i { y[i] += sum(j: a[i, j] * x[j]) }
//
// That saves an atomic addition for each term.
// Runs early, so that the passes after it see the new reductions like any others.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_EXPOSEREDUCTIONS
#include "Passes.h.inc"

namespace {

/// Whether one of the `summed` indices runs down the first axis of an array of several.
bool runsDownGrid(ArrayRef<BlockArgument> summed, ir::ForallOp forall) {
  constexpr int64_t fewRows = 8;
  return llvm::any_of(Access::under(forall), [&](Access read) {
    return read.rank() > 1 && llvm::any_of(summed, [&](BlockArgument index) {
             unsigned axis = index.getArgNumber();
             return linearize(read.index(0)).terms.contains(index) &&
                    !hasFewPoints(forall.getBegins()[axis], forall.getEnds()[axis], fewRows);
           });
  });
}

void sumOverUnusedAxes(ir::ForallOp forall, bool cuts) {
  Block &body = *forall.getBody();
  auto write = body.empty() ? nullptr : dyn_cast<ir::WriteOp>(body.back());
  bool doesMore = false;
  forall.walk(
      [&](Operation *op) { doesMore |= isa<ir::WriteOp, ir::AccumulateOp>(op) && op != write; });
  if (!write || !write.getAdds() || doesMore || hasDirectives(forall))
    return;

  SmallVector<BlockArgument> kept, summed;
  for (BlockArgument index : body.getArguments())
    (llvm::is_contained(write.getIndices(), index) ? kept : summed).push_back(index);
  if (kept.empty() || summed.empty() || !llvm::all_of(write.getIndices(), [&](Value index) {
        return llvm::is_contained(kept, index) || isDefinedOutside(index, forall);
      }))
    return;
  // Pieces can each add their share to a cell, but cannot share a sum's loop.
  if (cuts && runsDownGrid(summed, forall))
    return;

  auto boundsOf = [](ArrayRef<BlockArgument> indices, ValueRange all) {
    return llvm::map_to_vector(indices,
                               [&](BlockArgument index) { return all[index.getArgNumber()]; });
  };
  auto rebind = [](ArrayRef<BlockArgument> indices, ValueRange fresh) {
    for (auto [index, replacement] : llvm::zip(indices, fresh))
      Value(index).replaceAllUsesWith(named(nameOf(index), replacement));
  };
  Builder b(forall);
  SmallVector<Value> begins = boundsOf(summed, forall.getBegins()),
                     ends = boundsOf(summed, forall.getEnds());
  Value hasTerms = buildHasPoints(b, begins, ends);
  // With no terms there is no write, and so none that could be out of bounds.
  SmallVector<Value> keptBegins = boundsOf(kept, forall.getBegins()),
                     keptEnds = boundsOf(kept, forall.getEnds());
  b.when(hasTerms, [&] {
    b.forall(forall.getLabel(), keptBegins, keptEnds, [&](ValueRange point) {
      rebind(kept, point);
      auto sum =
          ir::ReduceOp::create(b, write.getValue().getType(), ir::Combiner::Sum, begins, ends);
      write->moveAfter(sum);
      b.fill(sum.getRegion(), summed.size(), [&](ValueRange term) {
        rebind(summed, term);
        b.getBlock()->getOperations().splice(b.getBlock()->end(), body.getOperations());
        ir::YieldOp::create(b, write.getValue());
      });
      write.getValueMutable().assign(sum);
    });
  });
  forall.erase();
}

struct ExposeReductions : impl::ExposeReductionsBase<ExposeReductions> {
  using Base::Base;

  void runOnOperation() override {
    for (ir::ForallOp forall : collect<ir::ForallOp>(getOperation()))
      if (!isContraction(forall) && !ir::launchAround(forall))
        sumOverUnusedAxes(forall, cuts);
  }
};

} // namespace
} // namespace hpk::compiler
