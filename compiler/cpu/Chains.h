// Statements that hand a temporary on, too dear for FuseProducers, run as one step of a wavefront.
// The temporary then rolls, and is read while it is still in the cache.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

void tileChains(Operation *root, int64_t cacheBytes);

} // namespace hpk::compiler
