// Warns where a `forall` reads a cell that one of its earlier lines assigned.
#pragma once

#include "dsl/Diagnostics.h"
#include "dsl/Program.h"

namespace hpk::dsl {

void warnOfStaleReads(const Program &program, Diagnostics &diagnostics);

} // namespace hpk::dsl
