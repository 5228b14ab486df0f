#include "compiler/Pipeline.h"

#include "compiler/Passes.h"
#include "compiler/ir/Wave.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

namespace hpk::compiler {

using Goal = PipelineOptions::Goal;

static void addCleanup(OpPassManager &pm) {
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

/// Leaves `hpk.forall`s whose points are independent, and `hpk.serial`s.
static void addAlgorithms(OpPassManager &pm, const PipelineOptions &options) {
  // Expanded `fn`s repeat themselves, and the canonicalizer is slow on thousands of copies.
  pm.addPass(createCSEPass());
  addCleanup(pm);
  if (options.sparse.fusion)
    pm.addPass(createFuseResiduals());
  pm.addPass(createDropDeadZeros());
  pm.addPass(createHoistReductions());
  pm.addPass(createRecognizeContractions({options.conv}));
  pm.addPass(createExposeReductions({.cuts = options.cutAxes > 0}));
  pm.addPass(createGroupSerialWork());
  pm.addPass(createParallelizeReductions());
  pm.addPass(createLowerInnerLoops());
  addCleanup(pm);
  pm.addPass(createWidenAdditions());
  pm.addPass(createCheckBounds());
  pm.addPass(createFuseProducers());
  addCleanup(pm);
  pm.addPass(createShareReads());
  addCleanup(pm);
  pm.addPass(createDropDeadZeros());
  pm.addPass(createFuseSiblings());
  pm.addPass(createResolveHazards());
  pm.addPass(createFuseSweeps({.preferLevels = !options.gpu}));
  pm.addPass(createCSEPass());
  pm.addPass(createCountWork());
  pm.addPass(createFuseMultiplyAdds());
}

static void addWorkgroups(OpPassManager &pm, const std::string &target) {
  pm.addPass(createOverlapTimeTiles({target}));
  pm.addPass(createSelectWorkgroups({target}));
  pm.addPass(createMapToWorkgroups({target}));
  pm.addPass(createKeepScalarsOnDevice());
}

/// Leaves no contraction: each is a kernel by now, or an ordinary statement.
static void addContractions(OpPassManager &pm, const PipelineOptions &options) {
  std::string target = options.gpu ? spell(*options.gpu) : "";
  pm.addPass(
      createChooseAlgorithms({options.conv, target, options.vectorBits, options.vectorRegisters,
                              options.l1Bytes, options.cacheBytes}));
  if (options.gpu) {
    pm.addPass(createFuseWinograd({target}));
    pm.addPass(createTileForMatrixCores({target}));
  } else {
    pm.addPass(createBlockContractions(
        {options.vectorBits, options.vectorRegisters, options.l1Bytes, options.cacheBytes}));
  }
  pm.addPass(createLowerInnerLoops({.contractions = true}));
}

/// Leaves `host.kernel`s of loads and stores, for workgroups or for tiles.
static void addKernels(OpPassManager &pm, const PipelineOptions &options) {
  if (options.gpu) {
    addWorkgroups(pm, spell(*options.gpu));
  } else {
    pm.addPass(createTileTime({options.cacheBytes, options.vectorBits}));
    pm.addPass(createMapToTiles({options.vectorBits, options.cacheBytes}));
  }
  pm.addPass(createExpandCodecs({options.gpu ? spell(*options.gpu) : ""}));
  pm.addPass(createExpandAccesses({.pads = !options.gpu}));
  addCleanup(pm);
  if (options.gpu) {
    pm.addPass(createNarrowOffsets());
  } else {
    pm.addPass(createExpandArithmetic());
    pm.addPass(createVectorize());
    pm.addPass(createStreamStores({options.cacheBytes}));
    addCleanup(pm);
  }
}

/// Leaves kernels as functions, and one host function that launches them.
static void addSchedule(OpPassManager &pm) {
  pm.addPass(createScheduleHost());
  pm.addPass(createCanonicalizerPass());
}

/// Leaves the LLVM dialect.
static void addMachineCode(OpPassManager &pm) {
  pm.addPass(createExpandArithmetic());
  pm.addPass(arith::createArithExpandOpsPass({.includeBf16 = true}));
  pm.addPass(createLowerLaunches());
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createConvertToLLVM());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

void buildPipeline(OpPassManager &pm, const PipelineOptions &options) {
  if (options.goal == Goal::Import)
    return;
  addAlgorithms(pm, options);
  if (options.cutAxes > 0) {
    pm.addPass(createCutGrid({.axes = options.cutAxes}));
    addCleanup(pm);
  }
  if (options.goal == Goal::Algorithms)
    return;
  addContractions(pm, options);
  pm.addPass(createLowerSparse(
      {options.gpu ? spell(*options.gpu) : "", options.sparse.teams, options.sparse.tieBuckets}));
  addKernels(pm, options);
  addSchedule(pm);
  if (options.goal == Goal::Schedule)
    return;
  pm.addPass(createLowerToRuntime());
  if (options.gpu)
    pm.addPass(createPrepareForPrinting());
  if (options.goal == Goal::HipSource)
    return;
  options.gpu ? buildHostCode(pm) : addMachineCode(pm);
}

void buildHostCode(OpPassManager &pm) {
  pm.addPass(createEmbedKernels());
  addMachineCode(pm);
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<ir::HpkDialect, host::HostDialect, wave::WaveDialect, arith::ArithDialect,
                  func::FuncDialect, gpu::GPUDialect, math::MathDialect, memref::MemRefDialect,
                  scf::SCFDialect, vector::VectorDialect>();
}

} // namespace hpk::compiler
