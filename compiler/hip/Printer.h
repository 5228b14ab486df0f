// Prints a module as HIP source. The module must have been through PrepareForPrinting.
#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace hpk::compiler {

/// The kernels alone, as a run-time compiler or `sim` takes them.
std::string printKernels(mlir::ModuleOp module);

/// The kernels, and the host function that launches them.
std::string printProgram(mlir::ModuleOp module);

} // namespace hpk::compiler
