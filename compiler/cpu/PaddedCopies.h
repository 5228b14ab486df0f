// Runs a time loop on copies of its grids where the caller's layout would defeat the cache.
//
//   for t { u = stencil(u) }   =>   if planes alias { copy in; for t { on the copies }; copy out }
//                                   else { for t { u = stencil(u) } }
//
// A wide stencil reads more planes than a cache set has ways. And where a vector is a whole cache
// line, rows that are not make every access straddle two. No caller sees the copies, so
// ExpandAccesses pads them.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// Leaves alone a loop that could not gain.
void offerPaddedCopies(scf::ForOp loop, int vectorBits);

} // namespace hpk::compiler
