// Gives threads to the cells of rows whose ranges differ, as in a red-black sweep.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// If each point of the forall is one loop along a row, adds an axis that shares out that loop.
void spreadRaggedRows(ir::ForallOp forall);

} // namespace hpk::compiler
