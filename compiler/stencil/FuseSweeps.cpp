// FuseSweeps: run a loop over levels inside the statement over columns, as one launch.
//
//   scf.for %k {                                   hpk.forall %i, %j {
//     hpk.forall %i, %j { x[i, j, k] = ... }  =>     scf.for %k { x[i, j, k] = ... }
//   }                                              }
//
// That is right when no column touches what another one writes.
// Runs after ResolveHazards, since a read in the loop must now see the writes before it.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_FUSESWEEPS
#include "Passes.h.inc"

namespace {

/// For each index of the forall: the axis that it runs along, and at what offset.
using Column = SmallVector<std::pair<unsigned, int64_t>>;
std::optional<Column> columnOf(Access access) {
  Operation *forall = ir::launchAround(access.op);
  Column column;
  for (Value index : forall->getRegion(0).getArguments()) {
    auto axes = llvm::seq(access.rank());
    auto axis = llvm::find_if(axes, [&](unsigned candidate) {
      std::optional<Shift> shift = asShift(access.index(candidate), forall);
      return shift && shift->index == index && !access.folds(candidate);
    });
    if (axis == axes.end())
      return std::nullopt;
    column.emplace_back(*axis, asShift(access.index(*axis), forall)->offset);
  }
  return column;
}

/// A time loop does not. It stays with the host, which reports its progress and can block it.
bool walksAnAxis(scf::ForOp loop) {
  return llvm::any_of(Access::under(loop), [&](Access access) {
    return access.asWrite() && llvm::any_of(access.asWrite().getIndices(), [&](Value index) {
             return linearize(index).terms.contains(loop.getInductionVar());
           });
  });
}

bool hasIndependentColumns(scf::ForOp loop, ArrayRef<Operation *> statements) {
  if (statements.empty() ||
      holdsAny<ir::DeclareOp, ir::ZeroOp, ir::CopyOp, ir::SwapOp, ir::SerialOp>(loop) ||
      loop->hasAttr(timeTileDirective) || !whyBoundToHost(loop).empty())
    return false;

  llvm::SetVector<Value> changed = changedArrays(loop);
  DenseMap<Value, Column> columns;
  for (Operation *statement : statements) {
    auto isSameBound = [&](Value a, Value b) { return isInvariant(a, loop) && isSameIndex(a, b); };
    if (hasDirectives(statement) || isContraction(statement) ||
        !llvm::equal(statement->getOperands(), statements[0]->getOperands(), isSameBound))
      return false;
    for (Access access : Access::under(statement)) {
      if (!changed.contains(access.array()))
        continue;
      std::optional<Column> column = columnOf(access);
      if (!column || columns.try_emplace(access.array(), *column).first->second != *column)
        return false;
    }
  }
  return true;
}

/// Whether the cells of one level are consecutive in some array, so that a column's are far apart.
bool hasContiguousLevels(ArrayRef<Operation *> statements) {
  return llvm::any_of(statements, [](Operation *statement) {
    return llvm::any_of(Access::under(statement), [&](Access access) {
      return access.rank() > statement->getRegion(0).getNumArguments() &&
             asShift(access.index(access.rank() - 1), statement);
    });
  });
}

void fuse(scf::ForOp loop, ArrayRef<Operation *> statements) {
  moveHostWorkAhead(loop);
  auto model = cast<ir::ForallOp>(statements[0]);
  Builder b(model);
  b.setInsertionPoint(loop);
  auto outside = [&](ValueRange bounds) {
    return llvm::map_to_vector(bounds, [&](Value bound) { return hoist(b, bound, loop); });
  };
  SmallVector<Value> begins = outside(model.getBegins()), ends = outside(model.getEnds());
  ir::ForallOp columns = b.forall(model.getLabel(), begins, ends, [](ValueRange) {});
  loop->moveBefore(columns.getBody(), columns.getBody()->end());
  for (Operation *statement : statements) {
    Block &body = statement->getRegion(0).front();
    for (auto [own, index] : llvm::zip(body.getArguments(), columns.getBody()->getArguments()))
      own.replaceAllUsesWith(named(nameOf(own), index));
    statement->getBlock()->getOperations().splice(statement->getIterator(), body.getOperations());
    inheritAnnotations(columns, statement);
    statement->erase();
  }
  noteApplied(columns, "fused the loop at " + positionOf(loop.getLoc()) + " into one launch");
}

struct FuseSweeps : impl::FuseSweepsBase<FuseSweeps> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) {
      if (!ir::launchAround(loop))
        loops.push_back(loop);
    });
    for (scf::ForOp loop : loops) {
      SmallVector<Operation *> statements = statementsUnder(loop);
      if (!walksAnAxis(loop) || !hasIndependentColumns(loop, statements))
        continue;
      if (preferLevels && hasContiguousLevels(statements))
        noteDeclined(loop,
                     "fusing the sweep into one launch: level by level, memory is read in order");
      else
        fuse(loop, statements);
    }
  }
};

} // namespace
} // namespace hpk::compiler
