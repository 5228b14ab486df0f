// Finds, before a checked program runs, the errors that it would certainly run into.
#pragma once

#include "dsl/Diagnostics.h"
#include "dsl/Program.h"

#include <map>

namespace hpk::dsl {

/// Reports accesses out of bounds, two `=` to one cell, division by zero, steps below 1 and
/// negative extents, each with the values of the indices at which it happens.
void findFaults(const Program &program, const std::map<std::string, int64_t> &knownScalars,
                Diagnostics &diagnostics);

/// The same for an expression that uses no variable from outside.
void findFaults(const Expr &expr, Diagnostics &diagnostics);

} // namespace hpk::dsl
