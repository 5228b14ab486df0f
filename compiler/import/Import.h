// From the checked program to the hpk dialect.
#pragma once

#include "dsl/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace hpk::compiler {

/// A module with one function, whose arguments are those of the generated C function.
mlir::OwningOpRef<mlir::ModuleOp> importProgram(mlir::MLIRContext &context,
                                                const dsl::Program &program);

} // namespace hpk::compiler
