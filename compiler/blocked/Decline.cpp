// Leaves every contraction on the CPU to the generic lowering.
#include "compiler/conv/Algorithm.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_BLOCKCONTRACTIONS
#include "Passes.h.inc"

Estimate estimateOnCpu(Builder &, const Contraction &, Algorithm, const Core &) {
  return Estimate::declined("the CPU has no kernel for it");
}

namespace {

struct BlockContractions : impl::BlockContractionsBase<BlockContractions> {
  using Base::Base;
  void runOnOperation() override {}
};

} // namespace
} // namespace hpk::compiler
