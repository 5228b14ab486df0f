// Turns the kernels of the host function into functions and launches.
#pragma once

#include "compiler/ir/Builder.h"
#include "compiler/ir/Host.h"

namespace hpk::compiler {

/// Kernels that differ only in names and places become one function.
void outlineKernels(func::FuncOp function, Value call);

} // namespace hpk::compiler
