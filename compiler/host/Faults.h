// How a failed check reaches the caller.
#pragma once

#include "compiler/ir/Builder.h"
#include "compiler/ir/Host.h"

namespace hpk::compiler {

/// Replaces each `hpk.fail`: in a kernel by a report to the record of `call`, else by its failure.
void reportFaults(func::FuncOp function, Value call);

} // namespace hpk::compiler
