// Leading axes that count the components of a cell, as the 9 of `f[9, NY, NX]` does.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// How many trailing axes of the loop's arrays could be its grid, the fewest first.
SmallVector<unsigned> gridRanksOf(scf::ForOp loop);

/// Unrolls the axes of the loop's statements that run over components, for a grid of `rank`.
void unrollComponents(scf::ForOp loop, unsigned rank);

} // namespace hpk::compiler
