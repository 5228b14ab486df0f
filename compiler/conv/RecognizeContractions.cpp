// RecognizeContractions: find the convolutions and matrix products, however they are spelled.
//
//   forall i, k, r, c {                              hpk.forall [0, 0] to [%n, %k] {
//     t[i, k] += w[k, r, c] * x[i + r, c] / 2   =>     %sum = hpk.reduce sum {
//   }                                                    hpk.yield %x[%i + %r, %c] * %w[%k, %r, %c]
//   y[i, k] = max(0, t[i, k])                          } {hpk.contraction}
//                                                      hpk.write %y[%i, %k], max(0, %sum / 2)
//                                                    } {hpk.contraction}
//
// Contraction.h has the form that is left. A sum with little reuse, such as a blur or the moments
// of a lattice, is better off with the passes for stencils, and stays as it is. Runs first, while
// sums are still whole.
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/conv/Algorithm.h"
#include "compiler/conv/Epilogue.h"
#include "compiler/conv/Normalize.h"
#include "compiler/conv/Scatter.h"
#include "compiler/conv/Slice.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_RECOGNIZECONTRACTIONS
#include "Passes.h.inc"

namespace {

/// A matrix this small, such as one for colours, stays in registers when its sum is unrolled.
constexpr int64_t maxCellsOfSmallMatrix = 128;

/// Whether a back end for contractions does better than the passes for stencils.
bool hasReuse(const Contraction &contraction) {
  auto isSingle = [&](ArrayRef<unsigned> indices) { return contraction.knownCount(indices) == 1; };
  if (contraction.columns.empty())
    return !contraction.windows.empty() && !isSingle(contraction.batch);
  if (contraction.windows.empty()) {
    auto isSmall = [&](ArrayRef<unsigned> side) {
      auto matrix = llvm::to_vector(llvm::concat<const unsigned>(side, contraction.summed));
      return contraction.knownCount(matrix).value_or(INT64_MAX) <= maxCellsOfSmallMatrix;
    };
    return !isSmall(contraction.columns) && !isSmall(contraction.rows);
  }
  return !isSingle(contraction.columns) || !isSingle(contraction.batch) ||
         !isSingle(contraction.untapped(contraction.windows));
}

ir::WriteOp firstWriteOf(ir::ForallOp forall) {
  std::vector<Access> accesses = Access::under(forall);
  return llvm::find_if(accesses, [](Access access) { return access.asWrite(); })->asWrite();
}

/// One forall for several inside each other that have only `let`s between them, or null.
ir::ForallOp buildOneBox(Builder &b, ir::ForallOp outermost) {
  auto isLet = [](Operation &op) { return isPure(&op) || isa<ir::ReadOp>(op); };
  SmallVector<ir::ForallOp> nest = {outermost};
  while (!nest.back().getBody()->empty()) {
    Block &body = *nest.back().getBody();
    auto inner = dyn_cast<ir::ForallOp>(body.back());
    if (!inner || !llvm::all_of(llvm::drop_end(body), isLet) ||
        !llvm::all_of(inner->getOperands(),
                      [&](Value bound) { return isInvariant(bound, outermost); }))
      break;
    nest.push_back(inner);
  }
  if (nest.size() == 1)
    return nullptr;

  SmallVector<Value> indices, begins, ends;
  for (ir::ForallOp level : nest)
    for (Value index : level.getBody()->getArguments()) {
      indices.push_back(index);
      begins.push_back(hoist(b, rangeOf(index)->begin, outermost));
      ends.push_back(hoist(b, rangeOf(index)->end, outermost));
    }
  ir::ForallOp flat = b.forall(outermost.getLabel(), begins, ends, [&](ValueRange point) {
    IRMapping mapping;
    for (auto [index, fresh] : llvm::zip(indices, point))
      mapping.map(index, named(nameOf(index), fresh));
    for (ir::ForallOp level : nest)
      for (Operation &op : *level.getBody())
        if (level == nest.back() || !isa<ir::ForallOp>(op))
          b.clone(op, mapping);
  });
  inheritAnnotations(flat, outermost);
  return flat;
}

/// A `fn` such as `v > 0 ? v : v / 4` repeats its argument. CSE leaves those copies, as they read.
void mergeEqualSums(ir::ForallOp forall) {
  SmallVector<ir::ReduceOp> earlier;
  forall.walk<WalkOrder::PreOrder>([&](ir::ReduceOp reduce) {
    if (reduce.getCombiner() != ir::Combiner::Sum)
      return WalkResult::advance();
    auto *same = llvm::find_if(earlier, [&](ir::ReduceOp other) {
      return other->getParentRegion()->isAncestor(reduce->getParentRegion()) &&
             OperationEquivalence::isEquivalentTo(other, reduce,
                                                  OperationEquivalence::IgnoreLocations);
    });
    if (same == earlier.end()) {
      earlier.push_back(reduce);
    } else {
      reduce.replaceAllUsesWith(same->getResult());
      reduce.erase();
    }
    return WalkResult::skip();
  });
}

/// A bound such as `H div stride` repeats, between two foralls, a test that the call has passed.
void dropRepeatedChecks(func::FuncOp function) {
  DenseSet<Value> passed;
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    op.walk([&](scf::IfOp test) {
      if (test.elseBlock() || !isa<ir::FailOp>(test.thenBlock()->front()))
        return;
      if (passed.contains(test.getCondition()))
        test.erase();
      else if (test == &op)
        passed.insert(test.getCondition());
    });
}

class Recognizer {
public:
  Recognizer(ir::ForallOp forall, std::optional<Algorithm> preferred) : forall(forall) {
    auto needsBackEnd = [](std::optional<Algorithm> asked) {
      return asked && asked->kind != Algorithm::Direct;
    };
    isDirected = needsBackEnd(Algorithm::of(forall));
    isPreferred = needsBackEnd(preferred);
  }

  LogicalResult run() {
    if (hasDirectives(forall))
      whyNot = "the statement has a directive for stencils too";
    else if (findSum() && rebuild())
      return success();
    if (isDirected)
      return refuse(forall,
                    "`@" + Algorithm::of(forall)->name() + "` cannot be used here: " + whyNot);
    if (isNearMiss)
      noteDeclined(forall, "a convolution or matrix product: " + whyNot);
    Algorithm::detachFrom(forall);
    return success();
  }

  /// How many of the statements that followed are gone.
  size_t absorbed = 0;

private:
  /// Leaves one sum in the statement that is a contraction, if it can.
  bool findSum() {
    mergeEqualSums(forall);
    bool movedSome = false;
    for (ir::ReduceOp pooled : pooledSumsIn(forall, forall))
      movedSome |= moveAhead(pooled);
    isDirected &= !movedSome;
    SmallVector<ir::ReduceOp> sums = contractionsIn(forall);
    {
      Trial trial(forall);
      ir::ForallOp flat = buildOneBox(trial.b, forall);
      ir::ForallOp gather = buildGather(trial.b, flat ? flat : forall);
      ir::ForallOp respelled = gather ? gather : flat;
      if (auto found = respelled ? contractionsIn(respelled) : SmallVector<ir::ReduceOp>();
          !found.empty()) {
        if (flat && gather)
          flat.erase();
        trial.keep();
        std::exchange(forall, respelled).erase();
        sums = found;
      }
    }
    if (sums.empty())
      return false;
    sum = sums.pop_back_val();
    for (ir::ReduceOp other : sums)
      moveAhead(other);
    return true;
  }

  SmallVector<ir::ReduceOp> contractionsIn(ir::ForallOp statement) {
    return llvm::filter_to_vector(
        llvm::to_vector(statement.getBody()->getOps<ir::ReduceOp>()),
        [&](ir::ReduceOp each) { return normalizeOnTrial(each, /*keeps=*/false); });
  }

  bool normalizeOnTrial(ir::ReduceOp candidate, bool keeps) {
    if (!isa<FloatType>(candidate.getType()))
      return false;
    Term term(candidate);
    auto readsArray = [&](Value factor) {
      return llvm::any_of(opsBehind<ir::ReadOp>(factor, term.forall),
                          [&](ir::ReadOp read) { return isDirected || touchesArrays(read); });
    };
    if (llvm::count_if(term.factors, readsArray) < 2)
      return false;
    Trial trial(term.forall);
    Normalized normalized = normalize(trial.b, term);
    if (!normalized.forall) {
      whyNot = normalized.whyNot;
      isNearMiss = true;
      return false;
    }
    Contraction contraction(normalized.forall);
    if (!isDirected && !(isPreferred && !contraction.columns.empty()) && !hasReuse(contraction))
      return false;
    if (keeps)
      trial.keep();
    return true;
  }

  /// The sums that `statement` takes a maximum or minimum of, as in pooling.
  static SmallVector<ir::ReduceOp> pooledSumsIn(Operation *statement, ir::ForallOp forall) {
    SmallVector<ir::ReduceOp> sums;
    for (auto reduce : statement->getRegion(0).getOps<ir::ReduceOp>()) {
      if (reduce.getCombiner() == ir::Combiner::Sum && statement != forall)
        sums.push_back(reduce);
      if (reduce.getCombiner() != ir::Combiner::Sum &&
          llvm::all_of(reduce->getOperands(),
                       [&](Value bound) { return isInvariant(bound, forall); }))
        llvm::append_range(sums, pooledSumsIn(reduce, forall));
    }
    return sums;
  }

  /// Computes a sum by a statement of its own, if that is a contraction.
  bool moveAhead(ir::ReduceOp other) {
    SmallVector<Value> indices, begins, extents;
    for (Operation *op = other; op != forall; op = op->getParentOp())
      indices.insert(indices.begin(), op->getBlock()->args_begin(), op->getBlock()->args_end());
    Trial trial(forall);
    Builder &b = trial.b;
    for (Value index : indices) {
      begins.push_back(hoist(b, rangeOf(index)->begin, forall));
      extents.push_back((b(hoist(b, rangeOf(index)->end, forall)) - begins.back()).max(0));
    }
    Value array = b.declareArray("sum", other.getType(), extents), total;
    SmallVector<Value> zeros(extents.size(), b(0));
    std::string label = kernelNameOf(forall).str() + "_sum";
    ir::ForallOp ahead = b.forall(label, zeros, extents, [&](ValueRange point) {
      IRMapping mapping;
      for (auto [index, counter, begin] : llvm::zip(indices, point, begins))
        mapping.map(index, Value(b(named(nameOf(index), counter)) + begin));
      total = copySlice(b, other, forall, mapping);
      b.write(array, point, total);
    });
    inheritAnnotations(ahead, forall);
    if (!normalizeOnTrial(total.getDefiningOp<ir::ReduceOp>(), /*keeps=*/true))
      return false;
    ahead.erase();
    trial.keep();

    b.setInsertionPoint(other);
    SmallVector<Value> cell;
    for (auto [index, begin] : llvm::zip(indices, begins))
      cell.push_back(b(index) - begin);
    other.replaceAllUsesWith(b.read(array, cell));
    other.erase();
    return true;
  }

  bool rebuild() {
    setInsteadOfAddingToZeros(forall);
    StringRef kernel = kernelNameOf(forall);
    absorbed = absorbFollowers(forall);
    if (absorbed > 0)
      forall.setLabel((kernel + "_" + firstWriteOf(forall).getLabel()).str());
    if (!normalizeOnTrial(sum, /*keeps=*/true))
      return false;
    forall.erase();
    return true;
  }

  ir::ForallOp forall;
  ir::ReduceOp sum;
  /// Whether a directive, or `--conv`, asks for an algorithm that only contractions have.
  bool isDirected, isPreferred;
  /// Whether a sum of products was found, but could not be brought into form.
  bool isNearMiss = false;
  std::string whyNot = "the statement has no sum of the products of two arrays of floats";
};

struct RecognizeContractions : impl::RecognizeContractionsBase<RecognizeContractions> {
  using Base::Base;

  void runOnOperation() override {
    llvm::for_each(getOperation().getOps<func::FuncOp>(), dropRepeatedChecks);
    SmallVector<Operation *> statements = statementsUnder(getOperation());
    for (size_t next = 0; next < statements.size(); ++next) {
      auto forall = dyn_cast<ir::ForallOp>(statements[next]);
      if (!forall)
        continue;
      Recognizer recognizer(forall, Algorithm::named(conv));
      if (failed(recognizer.run()))
        return signalPassFailure();
      next += recognizer.absorbed;
    }
  }
};

} // namespace
} // namespace hpk::compiler
