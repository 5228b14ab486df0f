// What a statement does that lasts, and which of its reads each such op depends on.
#pragma once

#include "compiler/analysis/Access.h"

#include "llvm/ADT/SetVector.h"

namespace hpk::compiler::pieces {

/// Whether `effect` adds to a cell of an array in a way that may be reordered. A narrow cell rounds
/// or saturates at each addition.
bool addsInAnyOrder(Operation *effect);

/// All that decides whether an op of a statement runs, and with what operands.
struct Sources {
  Sources(Operation *op, Operation *statement);

  /// In the order in which they were found.
  llvm::SetVector<Operation *> reads;
  /// The loops through which a value comes from an earlier trip.
  llvm::SetVector<Operation *> carriers;
};

/// The `scf.for`s around `op` that are inside `scope`, from the innermost on.
SmallVector<Operation *> loopsAround(Operation *op, Operation *scope);

} // namespace hpk::compiler::pieces
