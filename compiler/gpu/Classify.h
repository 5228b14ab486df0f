// Tells the stencils, sources and receivers of a time step apart.
#pragma once

#include "compiler/gpu/Step.h"

namespace hpk::compiler {

/// What the `forall` or `serial` does to the step's fields, if a tile can do that.
std::optional<Statement> classify(Operation *op, Step &step);

/// The read whose rule along `axis` keeps all of a receiver's cells together, if any folds.
const Touch *foldingTouch(const Statement &receiver, unsigned axis);

} // namespace hpk::compiler
