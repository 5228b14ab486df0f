#include "compiler/hip/Needs.h"

#include "compiler/analysis/Contents.h"
#include "compiler/hip/Statements.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace hpk::compiler {

/// Every GPU has at least these.
constexpr int64_t narrowestWave = 32, leastLdsBytes = 48 << 10;

static int64_t ldsBytesOf(func::FuncOp kernel) {
  int64_t bytes = 0;
  kernel.walk([&](memref::AllocaOp array) {
    if (MemRefType type = array.getType(); type.getMemorySpace()) {
      auto vector = dyn_cast<VectorType>(type.getElementType());
      bytes += type.getNumElements() * (vector ? vector.getNumElements() : 1) *
               host::bytesOf(vector ? vector.getElementType() : type.getElementType());
    }
  });
  return bytes;
}

void noteNeeds(ModuleOp module) {
  Attribute architecture = module->removeAttr(architectureAttribute);
  if (!architecture)
    return;
  int64_t ldsBytes = 0;
  for (auto function : module.getOps<func::FuncOp>())
    ldsBytes = std::max(ldsBytes, ldsBytesOf(function));
  llvm::SetVector<StringRef> instructions;
  module.walk([&](wave::MultiplyOp product) { instructions.insert(product.getInstruction()); });

  // A team is the same in any wave that holds it, but these ops speak of the wave itself.
  if (!holdsAny<wave::UniformOp, wave::MultiplyOp, wave::AwaitOp>(module) &&
      widestTeamIn(module) <= narrowestWave)
    module->removeAttr(waveSizeAttribute);
  auto waveSize = module->getAttrOfType<IntegerAttr>(waveSizeAttribute);
  if (!waveSize && ldsBytes <= leastLdsBytes)
    return;

  mlir::Builder b(module.getContext());
  Attribute needs = b.getArrayAttr({architecture, waveSize ? waveSize : b.getI32IntegerAttr(0),
                                    b.getI64IntegerAttr(ldsBytes),
                                    b.getStringAttr(llvm::join(instructions, " "))});
  module.walk([&](host::BeginOp begin) { begin->setAttr(needsAttribute, needs); });
}

} // namespace hpk::compiler
