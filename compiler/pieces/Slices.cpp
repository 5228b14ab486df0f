#include "compiler/pieces/Slices.h"

#include "compiler/analysis/Contents.h"
#include "compiler/analysis/LoopBody.h"
#include "compiler/pieces/Visit.h"

#include <hpk/pieces.h>

#include "mlir/IR/Iterators.h"

namespace hpk::compiler::pieces {

/// So few slices are time levels that take turns, and are all in use.
constexpr int64_t fewSlices = 3;

bool isSliced(Value field, const Sweep &sweep, const Grid &grid) {
  if (llvm::is_contained(grid.axesOf(field), 0) ||
      getConstantIntValue(ir::extentsOf(field)[0]).value_or(INT64_MAX) <= fewSlices)
    return false;
  bool moves = false;
  for (Operation *user : field.getUsers()) {
    if (!sweep.holds(user))
      continue;
    if (!isa<ir::ReadOp, ir::WriteOp>(user) || Access(user).folds(0) ||
        !isInvariant(Access(user).index(0), ir::launchAround(user)))
      return false;
    moves |= !getConstantIntValue(Access(user).index(0));
  }
  // Without its statements, a step could not compute a value for the host.
  sweep.ops.front()->walk([&](Operation *op) {
    moves &= !isa<ir::AccumulateOp>(op) || isDefinedOutside(op->getOperand(0), sweep.ops.front());
    moves &= !isa<ir::ReadOp>(op) || ir::launchAround(op) ||
             !sweep.holds(Access(op).array().getDefiningOp());
  });
  return moves;
}

static bool setsWholeSlice(Access write) {
  auto forall = dyn_cast<ir::ForallOp>(write.op->getParentOp());
  if (!forall || write.asWrite().getAdds() || forall.getBegins().size() + 1 != write.rank())
    return false;
  return llvm::all_of(forall.getBody()->getArguments(), [&](BlockArgument index) {
    unsigned axis = index.getArgNumber() + 1;
    return write.index(axis) == index && isZeroInteger(rangeOf(index)->begin) &&
           isSameIndex(rangeOf(index)->end, write.extent(axis));
  });
}

static void announce(Builder &b, Operation *statement, Value step,
                     const DenseMap<Value, int64_t> &numbers) {
  llvm::SetVector<std::tuple<int64_t, Value, int32_t>> uses;
  // The points of a statement read before any of them writes.
  for (bool writes : {false, true})
    for (Access access : Access::under(statement))
      if (numbers.contains(access.array()) && writes == bool(access.asWrite()))
        uses.insert({numbers.at(access.array()), access.index(0),
                     !writes ? HPK_USE_READ
                             : HPK_USE_WRITTEN | (setsWholeSlice(access) ? 0 : HPK_USE_READ)});
  for (auto [field, slice, flags] : uses)
    request(b, "hpk_sweep_use_slice", {b(field), step, hoist(b, slice, statement), b.int32(flags)});
}

void announceSlices(Builder &b, const Sweep &sweep, const DenseMap<Value, int64_t> &numbers) {
  if (!sweep.loop()) {
    for (Operation *statement : sweep.statements())
      announce(b, statement, b(0), numbers);
    return;
  }
  auto dry = cast<scf::ForOp>(b.clone(*sweep.loop()));
  for (Operation *statement : statementsUnder(dry)) {
    Builder before(statement);
    announce(before, statement, dry.getInductionVar(), numbers);
  }
  keepOnlyHostWork(dry);
  dry->walk([](ir::FailOp fail) { fail.erase(); });
}

} // namespace hpk::compiler::pieces
