// Verifiers of the wave dialect.
#include "compiler/ir/Wave.h"

#include "runtime/target/MatrixInstruction.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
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

LogicalResult MultiplyOp::verify() {
  std::optional<hpk::MatrixInstruction> known = hpk::findMatrixInstruction(getInstruction());
  if (!known)
    return emitOpError("names `") << getInstruction() << "`, which no chip has";
  using enum hpk::MatrixInstruction::Type;
  Builder b(getContext());
  Type sum = known->type == F64 ? b.getF64Type() : b.getF32Type();
  Type factor = known->type == F16 ? b.getF16Type() : known->type == Bf16 ? b.getBF16Type() : sum;
  SmallVector<Type> wanted{VectorType::get(known->a.elements(), factor),
                           VectorType::get(known->b.elements(), factor),
                           VectorType::get(known->c.elements(), sum)};
  if (!llvm::equal(getOperandTypes(), wanted))
    return emitOpError("has ") << getOperandTypes() << ", but its instruction takes " << wanted;
  return success();
}

LogicalResult ShuffleXorOp::verify() {
  if (!llvm::isPowerOf2_32(getWidth()))
    return emitOpError("has a width of ") << getWidth() << ", which is not a power of two";
  if (getMask() >= getWidth())
    return emitOpError("has the mask ")
           << getMask() << ", which leaves its group of " << getWidth() << " lanes";
  return success();
}
