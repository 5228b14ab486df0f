// Groups the work on fields into sweeps, each of which a piece can do without news from the others.
#pragma once

#include "compiler/analysis/Contents.h"
#include "compiler/pieces/Grid.h"

namespace hpk::compiler::pieces {

struct Sweep {
  /// Neighbours in one block: statements and ops on whole fields, or just a time loop.
  SmallVector<Operation *> ops;

  /// Null for a sweep of one step.
  scf::ForOp loop() const { return dyn_cast<scf::ForOp>(ops.front()); }
  bool holds(Operation *op) const {
    return llvm::any_of(ops, [&](Operation *own) { return own->isAncestor(op); });
  }
  SmallVector<Operation *> statements() const;
};

/// In the program's order. Ops that do not belong between a sweep's are moved ahead of it. The only
/// ops on fields that are left outside sweeps are `hpk.bind`, `hpk.declare` and `hpk.zero`.
std::vector<Sweep> formSweeps(func::FuncOp function, const Grid &grid);

} // namespace hpk::compiler::pieces
