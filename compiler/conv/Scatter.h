// Turns a statement that adds terms into cells into one that sums the terms of each cell.
//
//   forall i, r, c { y[2 * i + r] += x[i, c] * w[r, c]; }
//   forall o { y[o] += sum(r, c: (o - r) % 2 == 0 && ... ? x[(o - r) div 2, c] * w[r, c] : 0); }
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// Builds the second form at `b`, before `scatter`. Null if the statement is of another kind.
ir::ForallOp buildGather(Builder &b, ir::ForallOp scatter);

} // namespace hpk::compiler
