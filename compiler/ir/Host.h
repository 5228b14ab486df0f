// The host dialect, which Host.td describes.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "HostDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "HostTypes.h.inc"
#define GET_OP_CLASSES
#include "HostOps.h.inc"

namespace hpk::host {

/// On an outlined kernel: the threads of its workgroup along x, y and z.
constexpr llvm::StringLiteral workgroupAttribute = "host.workgroup";
/// On an argument of the host function: its type in C, such as `const float *`.
constexpr llvm::StringLiteral cTypeAttribute = "host.c_type";
/// On the module: the HIP source of its kernels, which have lost their bodies.
constexpr llvm::StringLiteral sourceAttribute = "host.source";

inline bool isKernel(mlir::func::FuncOp function) { return function->hasAttr(workgroupAttribute); }

/// The module's one public function.
mlir::func::FuncOp hostFunction(mlir::ModuleOp module);

int64_t bytesOf(mlir::Type cell);

} // namespace hpk::host
