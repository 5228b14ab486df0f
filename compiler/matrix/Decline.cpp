// Leaves every contraction on a GPU to the generic lowering.
#include "compiler/conv/Algorithm.h"
#include "compiler/ir/Wave.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_FUSEWINOGRAD
#define GEN_PASS_DEF_TILEFORMATRIXCORES
#include "Passes.h.inc"

Estimate estimateOnGpu(Builder &, const Contraction &, Algorithm, const Target &) {
  return Estimate::declined("this target has no kernel for it");
}

namespace {

struct FuseWinograd : impl::FuseWinogradBase<FuseWinograd> {
  using Base::Base;
  void runOnOperation() override {}
};

struct TileForMatrixCores : impl::TileForMatrixCoresBase<TileForMatrixCores> {
  using Base::Base;
  void runOnOperation() override {}
};

} // namespace
} // namespace hpk::compiler
