// Whether an op inside a statement runs, as far as that can be told before the statement.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

/// Whether `op` runs for all points of the loops around it, up to `statement`, or for none.
bool isAlwaysReached(Operation *op, Operation *statement);

/// For such an op: whether it runs. For any other, tests and ranges that vary count as met.
Value buildIsReached(Builder &b, Operation *op, Operation *statement);

} // namespace hpk::compiler
