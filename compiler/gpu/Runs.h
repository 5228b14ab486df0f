// Moves 16 bytes in one access, for a statement that does little but move them.
#pragma once

#include "compiler/gpu/Plan.h"

namespace hpk::compiler {

/// How many neighbouring points a thread should take for that. 1 if it is impossible or no use.
int64_t runLength(ir::ForallOp forall);

/// Runs the thread's row of the tile at `origin` in that way if the row is whole and aligned in
/// every array, and else builds `otherwise`.
void buildRuns(Builder &b, ir::ForallOp forall, const Plan &plan, ArrayRef<Value> origin,
               function_ref<void()> otherwise);

} // namespace hpk::compiler
