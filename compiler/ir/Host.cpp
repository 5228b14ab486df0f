// Verifiers of the host dialect.
#include "compiler/ir/Host.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace hpk::host;

#include "HostDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "HostTypes.cpp.inc"
#define GET_OP_CLASSES
#include "HostOps.cpp.inc"

void HostDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "HostTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "HostOps.cpp.inc"
      >();
}

func::FuncOp hpk::host::hostFunction(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic())
      return function;
  return {};
}

int64_t hpk::host::bytesOf(Type cell) {
  return cell.isIndex() ? 8 : llvm::divideCeil(cell.getIntOrFloatBitWidth(), 8);
}

template <typename LaunchingOp>
static LogicalResult verifyShape(LaunchingOp op) {
  if (op.getGrid().size() != 3 || op.getWorkgroup().size() != 3)
    return op.emitOpError("has a grid of ") << op.getGrid().size() << " axes and a workgroup of "
                                            << op.getWorkgroup().size() << ", but needs 3 of each";
  return success();
}

LogicalResult KernelOp::verify() { return verifyShape(*this); }
LogicalResult LaunchOp::verify() { return verifyShape(*this); }

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel || !isKernel(kernel))
    return emitOpError("names ") << getKernelAttr() << ", which is not a kernel";
  if (kernel.getNumArguments() != getArguments().size())
    return emitOpError("passes ") << getArguments().size() << " arguments to a kernel that takes "
                                  << kernel.getNumArguments();
  return success();
}

LogicalResult CheckpointOp::verify() {
  if (!getProgress().empty() && getProgress().size() != 2)
    return emitOpError("has ") << getProgress().size() << " values of progress, but needs 0 or 2";
  return success();
}
