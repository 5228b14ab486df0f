// Runs the statements of a step on a tile whose shared fields have just been published.
#pragma once

#include "compiler/gpu/HeldTile.h"

namespace hpk::compiler {

void buildStencil(HeldTile &tile, const Statement &stencil, const Cell &cell);

/// Every workgroup looks at all the points of these two.
void buildSource(HeldTile &tile, const Statement &source);
void buildReceiver(HeldTile &tile, const Statement &receiver);

} // namespace hpk::compiler
