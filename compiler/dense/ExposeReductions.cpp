// ExposeReductions: put each reduction where it is cheapest, however the program spelled it.
//
//   forall i { v[i] = u[i] / norm(u) }        =>   let n = norm(u); forall i { v[i] = u[i] / n }
//   forall i, j { y[i] += a[i, j] * x[j] }    =>   forall i { y[i] += sum(j: a[i, j] * x[j]) }
//
// The first would take quadratic time, and the second an atomic addition for each term.
// Runs first, so that the passes after it see the new reductions like any others.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_EXPOSEREDUCTIONS
#include "Passes.h.inc"

namespace {

/// For a `forall` or a reduction, whose operands are its begins and then its ends.
void hoistSharedReductions(Operation *statement) {
  Block &body = statement->getRegion(0).front();
  for (auto reduce : llvm::make_early_inc_range(body.getOps<ir::ReduceOp>())) {
    llvm::SetVector<Value> inputs(llvm::from_range, reduce->getOperands());
    getUsedValuesDefinedAbove(reduce.getRegion(), inputs);
    if (hasFewPoints(reduce.getBegins(), reduce.getEnds()) ||
        !llvm::all_of(inputs, [&](Value input) { return isInvariant(input, statement); }))
      continue;

    // It may fail, so it runs only if the statement has a point.
    Builder b(reduce);
    b.setInsertionPoint(statement);
    unsigned rank = body.getNumArguments();
    ValueRange bounds = statement->getOperands();
    Value hasPoints = buildHasPoints(b, bounds.take_front(rank), bounds.slice(rank, rank));
    auto compute = [&] {
      IRMapping outside;
      for (Value input : inputs)
        outside.map(input, hoist(b, input, statement));
      return b.clone(*reduce, outside)->getResult(0);
    };
    reduce.replaceAllUsesWith(
        b.choose(hasPoints, compute, [&] { return b.zero(reduce.getType()); }));
    reduce.erase();
  }
}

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

/// A statement that only adds, to cells that some of its indices have no part in choosing.
class Addition {
public:
  static std::optional<Addition> of(ir::ForallOp forall) {
    Block &body = *forall.getBody();
    auto write = body.empty() ? nullptr : dyn_cast<ir::WriteOp>(body.back());
    auto doesMore = [&](Operation *op) {
      return isa<ir::WriteOp, ir::AccumulateOp>(op) && op != write;
    };
    if (!write || !write.getAdds() || holds(forall, doesMore) || hasDirectives(forall))
      return std::nullopt;
    Addition addition(forall, write);
    auto isPlain = [&](Value index) {
      return llvm::is_contained(addition.kept.indices, index) || isDefinedOutside(index, forall);
    };
    if (addition.kept.indices.empty() || addition.summed.indices.empty() ||
        !llvm::all_of(write.getIndices(), isPlain))
      return std::nullopt;
    return addition;
  }

  /// Pieces can each add their share to a cell, but cannot share a sum's loop.
  void rewrite(bool cuts) {
    if (!cuts || !runsDownGrid(summed.indices, forall))
      sumAtEachCell();
    else if (write.getValue().getType().isF32())
      totalInF64();
  }

private:
  struct Axes {
    SmallVector<BlockArgument> indices;
    SmallVector<Value> begins, ends;

    void rebind(ValueRange fresh) {
      for (auto [index, replacement] : llvm::zip(indices, fresh))
        Value(index).replaceAllUsesWith(named(nameOf(index), replacement));
    }
  };

  Addition(ir::ForallOp forall, ir::WriteOp write) : forall(forall), write(write) {
    for (auto [index, begin, end] :
         llvm::zip(forall.getBody()->getArguments(), forall.getBegins(), forall.getEnds())) {
      Axes &axes = llvm::is_contained(write.getIndices(), index) ? kept : summed;
      axes.indices.push_back(index);
      axes.begins.push_back(begin);
      axes.ends.push_back(end);
    }
  }

  /// With no terms there is no write, and so none that could be out of bounds.
  void forEachCell(Builder &b, function_ref<void(ValueRange)> body) {
    b.when(buildHasPoints(b, summed.begins, summed.ends),
           [&] { b.forall(forall.getLabel(), kept.begins, kept.ends, body); });
  }

  void sumAtEachCell() {
    Builder b(forall);
    forEachCell(b, [&](ValueRange point) {
      kept.rebind(point);
      auto sum = ir::ReduceOp::create(b, write.getValue().getType(), ir::Combiner::Sum,
                                      summed.begins, summed.ends);
      write->moveAfter(sum);
      b.fill(sum.getRegion(), summed.indices.size(), [&](ValueRange term) {
        summed.rebind(term);
        b.getBlock()->getOperations().splice(b.getBlock()->end(),
                                             forall.getBody()->getOperations());
        ir::YieldOp::create(b, write.getValue());
      });
      write.getValueMutable().assign(sum);
    });
    forall.erase();
  }

  /// So that the result is as exact as that of the sum.
  void totalInF64() {
    Builder b(forall);
    auto fromBegins = [&](ValueRange places) {
      return llvm::map_to_vector(llvm::zip(places, kept.begins), [&](auto pair) -> Value {
        return b(std::get<0>(pair)) - std::get<1>(pair);
      });
    };
    auto extents = llvm::map_to_vector(fromBegins(kept.ends),
                                       [&](Value extent) -> Value { return b(extent).max(0); });
    Value totals = b.declareArray((write.getLabel() + "_total").str(), b.getF64Type(), extents);
    ir::ZeroOp::create(b, totals);

    b.setInsertionPoint(write);
    b.write(totals, fromBegins(llvm::to_vector_of<Value>(kept.indices)),
            b.convert(write.getValue(), b.getF64Type()));
    cast<ir::WriteOp>(write->getPrevNode()).setAdds(true);

    b.setInsertionPointAfter(forall);
    forEachCell(b, [&](ValueRange point) {
      IRMapping mapping;
      mapping.map(kept.indices, point);
      mapping.map(write.getValue(), b.convert(b.read(totals, fromBegins(point)), b.getF32Type()));
      b.clone(*write, mapping);
    });
    write.erase();
  }

  ir::ForallOp forall;
  ir::WriteOp write;
  Axes kept, summed;
};

struct ExposeReductions : impl::ExposeReductionsBase<ExposeReductions> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> statements;
    getOperation().walk([&](Operation *op) {
      if (isa<ir::ForallOp, ir::ReduceOp>(op) && !isContraction(op) && !ir::launchAround(op) &&
          !op->getParentOfType<ir::ReduceOp>())
        statements.push_back(op);
    });
    for (Operation *statement : statements) {
      hoistSharedReductions(statement);
      if (auto forall = dyn_cast<ir::ForallOp>(statement))
        if (std::optional<Addition> addition = Addition::of(forall))
          addition->rewrite(cuts);
    }
  }
};

} // namespace
} // namespace hpk::compiler
