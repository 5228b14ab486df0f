// Verifiers of the wave dialect.
#include "compiler/ir/Wave.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace hpk::wave;

#include "WaveDialect.cpp.inc"
#define GET_OP_CLASSES
#include "WaveOps.cpp.inc"

void WaveDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "WaveOps.cpp.inc"
      >();
}

LogicalResult ShuffleXorOp::verify() {
  if (!llvm::isPowerOf2_32(getWidth()))
    return emitOpError("has a width of ") << getWidth() << ", which is not a power of two";
  if (getMask() >= getWidth())
    return emitOpError("has the mask ")
           << getMask() << ", which leaves its group of " << getWidth() << " lanes";
  return success();
}
