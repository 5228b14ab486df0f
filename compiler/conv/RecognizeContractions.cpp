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
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Slice.h"
#include "compiler/conv/Epilogue.h"
#include "compiler/conv/Estimate.h"
#include "compiler/conv/Guards.h"
#include "compiler/conv/NearMiss.h"
#include "compiler/conv/Normalize.h"
#include "compiler/conv/Respell.h"
#include "compiler/conv/Reuse.h"
#include "compiler/conv/Slabs.h"
#include "compiler/conv/SumsAhead.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_RECOGNIZECONTRACTIONS
#include "Passes.h.inc"

namespace {

ir::WriteOp firstWriteOf(ir::ForallOp forall) {
  std::vector<Access> accesses = Access::under(forall);
  return llvm::find_if(accesses, [](Access access) { return access.asWrite(); })->asWrite();
}

bool doesMoreThanWrite(ir::ForallOp forall) {
  return holdsAny<ir::AccumulateOp, ir::ForallOp>(*forall.getBody());
}

/// The reductions that are within no statement, such as a loss.
SmallVector<ir::ReduceOp> totalsUnder(Operation *root) {
  SmallVector<ir::ReduceOp> totals;
  root->walk([&](ir::ReduceOp reduce) {
    if (!ir::launchAround(reduce) && !reduce->getParentOfType<ir::ReduceOp>())
      totals.push_back(reduce);
  });
  return totals;
}

/// Decides which sums of a statement become contractions, and remembers why others do not.
class Judge {
public:
  Judge(Operation *statement, std::optional<Algorithm> preferred)
      : isDirected(needsBackEnd(Algorithm::of(statement))), isPreferred(needsBackEnd(preferred)) {}

  bool normalizeOnTrial(ir::ReduceOp candidate, bool keeps, bool needsWindow = false) {
    if (!isa<FloatType>(candidate.getType()))
      return false;
    Term term(candidate);
    auto readsArray = [&](Value factor) {
      return llvm::any_of(opsBehind<ir::ReadOp>(factor, term.forall),
                          [&](ir::ReadOp read) { return isDirected || touchesArrays(read); });
    };
    if (llvm::count_if(term.factors, readsArray) < 2)
      return false;
    hasCandidate = true;
    Trial trial(term.forall);
    Normalized normalized = normalize(trial.b, term);
    if (!normalized.forall) {
      whyNot = normalized.whyNot;
      return false;
    }
    Contraction contraction(normalized.forall);
    if (!isDirected && !(isPreferred && !contraction.columns.empty()) && !hasReuse(contraction)) {
      whyNot.clear();
      return false;
    }
    if (needsWindow && contraction.windows.empty()) {
      whyNot = "its statement only adds to scalars, and the whole product may not fit in memory";
      return false;
    }
    if (keeps)
      trial.keep();
    return true;
  }

  /// Gives each of them that is a contraction a statement of its own.
  void moveAllAhead(ArrayRef<ir::ReduceOp> sums, Operation *statement) {
    // Without a write, nothing says that there is room for a cell at each point.
    bool needsWindow = !isDirected && changedArrays(statement).empty();
    auto forall = dyn_cast<ir::ForallOp>(statement);
    for (ir::ReduceOp sum : sums) {
      auto tryMoving = [&](bool keeps) {
        bool isContraction = false;
        moveAhead(sum, statement, [&](ir::ReduceOp moved) {
          isContraction = normalizeOnTrial(moved, keeps, needsWindow);
          return isContraction && keeps;
        });
        return isContraction;
      };
      if (forall && !isCut && mayOutgrowResult(sum, forall) && mayRunInPieces(forall) &&
          tryMoving(/*keeps=*/false)) {
        makeRoomFor(sum, forall);
        isCut = true;
      }
      hasMoved |= tryMoving(/*keeps=*/true);
    }
  }

  /// Whether a directive, or `--conv`, asks for an algorithm that only contractions have.
  bool isDirected, isPreferred;
  /// Whether a sum of products was found, and whether one has got a statement of its own.
  bool hasCandidate = false, hasMoved = false;
  std::string whyNot;

private:
  bool isCut = false;

  static bool needsBackEnd(std::optional<Algorithm> asked) {
    return asked && asked->kind != Algorithm::Direct;
  }
};

class Recognizer : Judge {
public:
  Recognizer(ir::ForallOp forall, std::optional<Algorithm> preferred)
      : Judge(forall, preferred), forall(forall) {}

  LogicalResult run() {
    if (hasDirectives(forall) && isDirected)
      whyNot = "the statement has a directive for stencils too";
    if (!hasDirectives(forall) && findSum() && rebuild())
      return success();
    if (whyNot.empty() && !hasCandidate)
      whyNot = whyNoSumIn(forall);
    if (isDirected && !hasMoved)
      return refuse(forall,
                    "`@" + Algorithm::of(forall)->name() + "` cannot be used here: " +
                        (whyNot.empty()
                             ? "the statement has no sum of the products of two arrays of floats"
                             : whyNot));
    if (!whyNot.empty() && !hasMoved)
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
    auto isPooled = [](ir::ReduceOp each) {
      return each->getParentOfType<ir::ReduceOp>() != nullptr;
    };
    moveAllAhead(llvm::filter_to_vector(sumsReachedIn(forall), isPooled), forall);
    SmallVector<ir::ReduceOp> sums = respell();
    if (sums.empty())
      sums = contractionsIn(forall);
    if (!sums.empty())
      sum = sums.pop_back_val();
    else if (doesMoreThanWrite(forall))
      sums = sumsReachedIn(forall);
    moveAllAhead(sums, forall);
    return sum;
  }

  /// Takes another spelling of the statement if that has contractions, and gives them.
  SmallVector<ir::ReduceOp> respell() {
    Trial trial(forall);
    ir::ForallOp respelled = buildRespelled(trial.b, forall);
    auto found = respelled ? contractionsIn(respelled) : SmallVector<ir::ReduceOp>();
    if (!found.empty()) {
      trial.keep();
      std::exchange(forall, respelled).erase();
    }
    return found;
  }

  SmallVector<ir::ReduceOp> contractionsIn(ir::ForallOp statement) {
    return llvm::filter_to_vector(
        llvm::to_vector(statement.getBody()->getOps<ir::ReduceOp>()),
        [&](ir::ReduceOp each) { return normalizeOnTrial(each, /*keeps=*/false); });
  }

  bool rebuild() {
    setInsteadOfAddingToZeros(forall);
    StringRef kernel = kernelNameOf(forall);
    absorbed = absorbFollowers(forall, !Guards::of(Term(sum)).phases.empty());
    if (absorbed > 0)
      forall.setLabel((kernel + "_" + firstWriteOf(forall).getLabel()).str());
    if (!normalizeOnTrial(sum, /*keeps=*/true))
      return false;
    forall.erase();
    return true;
  }

  ir::ForallOp forall;
  ir::ReduceOp sum;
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
    for (ir::ReduceOp total : totalsUnder(getOperation()))
      Judge(total, Algorithm::named(conv)).moveAllAhead(sumsReachedIn(total), total);
  }
};

} // namespace
} // namespace hpk::compiler
