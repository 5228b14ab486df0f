// What a workgroup does with one tile of a forall.
#pragma once

#include "compiler/gpu/Plan.h"

namespace hpk::compiler {

/// Runs the tile whose first point is `origin`, over `planes` cells along the plan's stream. All
/// threads must get here together, and need a barrier between two tiles if the plan has stages.
void buildTile(Builder &b, ir::ForallOp forall, const Plan &plan, ArrayRef<Value> origin,
               Index planes);

} // namespace hpk::compiler
