// What kinds of ops a kernel or a loop holds.
#pragma once

#include "compiler/ir/Builder.h"
#include "compiler/ir/Wave.h"

#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {

/// The width of the team that must reach the op together, or 0 for any other op.
inline int64_t teamWidthOf(Operation *op) {
  return isa<wave::ShuffleOp, wave::ShuffleXorOp, wave::BallotOp, wave::SyncOp>(op)
             ? op->getAttrOfType<IntegerAttr>("width").getInt()
             : 0;
}

/// Whether `root`, or an op in it, passes the test.
bool holds(Operation *root, function_ref<bool(Operation *)> test);
bool holds(Block &block, function_ref<bool(Operation *)> test);

/// Whether there is an op of one of these kinds in an op or a block.
template <typename... Ops, typename Root>
bool holdsAny(Root &&root) {
  return holds(root, [](Operation *op) { return isa<Ops...>(op); });
}

/// The ops of a kind under `root`, inner ones first.
template <typename Op>
SmallVector<Op> collect(Operation *root) {
  SmallVector<Op> found;
  root->walk([&](Op op) { found.push_back(op); });
  return found;
}

inline int64_t widestTeamIn(Operation *root) {
  int64_t widest = 0;
  root->walk([&](Operation *op) { widest = std::max(widest, teamWidthOf(op)); });
  return widest;
}

/// Whether `op` is an op on sparse matrices, or a request to the runtime that one has become.
bool isSparseWork(Operation *op);

/// The arrays that the ops under `root` may change.
llvm::SetVector<Value> changedArrays(Operation *root);

/// The `forall`s and `serial`s under `root`, in order.
SmallVector<Operation *> statementsUnder(Operation *root);

/// The writes, accumulations and failures of a statement, in order.
SmallVector<Operation *> effectsOf(Operation *statement);

} // namespace hpk::compiler
