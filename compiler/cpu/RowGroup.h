// Neighbouring rows that one loop runs together, so that they share what they read and compute.
#pragma once

#include "compiler/analysis/Access.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

/// How many neighbours along `axis` pay best; 1 if they have little in common.
int64_t chooseRowGroup(ir::ForallOp forall, unsigned axis);

/// Copies the forall's body for each of `points`, which map its indices.
void cloneRowGroup(Builder &b, ir::ForallOp forall, MutableArrayRef<IRMapping> points);
/// Has those copies read each cell only once.
void shareRowGroupReads(ir::ForallOp forall, ArrayRef<IRMapping> points);

} // namespace hpk::compiler
