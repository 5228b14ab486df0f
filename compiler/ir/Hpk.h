// The hpk dialect, which Hpk.td describes.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "HpkDialect.h.inc"
#include "HpkEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "HpkTypes.h.inc"
#define GET_OP_CLASSES
#include "HpkOps.h.inc"

namespace hpk::ir {

/// The extents of an array, from the op that defines it.
mlir::ValueRange extentsOf(mlir::Value array);

/// The `forall` or `serial` whose kernel will run `op`, or null if the host runs it.
mlir::Operation *launchAround(mlir::Operation *op);

} // namespace hpk::ir
