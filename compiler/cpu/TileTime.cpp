// TileTime: run several steps of a time loop on one block of the grid while it is in the cache.
//
//   for t { stencil; swap; source; receivers }
//     =>
//   for each few steps { for each phase { launch tiles: for each block: for t { ... } }; swaps }
//
// Statements that hand a temporary on, too dear for FuseProducers, are run as one such step.
// Runs before MapToTiles, which makes rows of the statements inside the kernel.
#include "compiler/analysis/Contents.h"
#include "compiler/cpu/Chains.h"
#include "compiler/cpu/PaddedCopies.h"
#include "compiler/cpu/Wavefront.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_TILETIME
#include "Passes.h.inc"

namespace {

struct TileTime : impl::TileTimeBase<TileTime> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](scf::ForOp loop) {
      if (!ir::launchAround(loop) && !loop->getParentOfType<host::KernelOp>())
        offerPaddedCopies(loop, vectorBits);
    });
    if (failed(tileLoops()))
      return signalPassFailure();
    tileChains(getOperation(), cacheBytes);
  }

  LogicalResult tileLoops() {
    SmallVector<Operation *> loops;
    getOperation().walk([&](Operation *op) {
      if (isa<scf::ForOp, scf::WhileOp>(op) && !op->getParentOfType<host::KernelOp>() &&
          (!ir::launchAround(op) || op->hasAttr(timeTileDirective)))
        loops.push_back(op);
    });
    for (Operation *loop : loops) {
      auto directive = loop->getAttrOfType<IntegerAttr>(timeTileDirective);
      if (directive && directive.getInt() == 1)
        continue;
      std::string obstacle = tile(loop);
      if (obstacle.empty())
        continue;
      if (directive)
        return refuse(loop, "`@time_tile` cannot be honoured: " + obstacle);
      // An inner loop has said all that there is to say of its statements.
      auto isHostLoop = [](Operation *op) {
        return isa<LoopLikeOpInterface>(op) && !ir::launchAround(op);
      };
      if (!holds(loop, [&](Operation *op) { return op != loop && isHostLoop(op); }))
        noteDeclined(loop, "temporal blocking: " + obstacle);
    }
    return success();
  }

  /// Returns why not, if it did not.
  std::string tile(Operation *original) {
    if (ir::launchAround(original))
      return "no statement in it sweeps a grid";
    if (isa<scf::WhileOp>(original))
      return "the number of steps is not known when the loop begins";
    auto loop = cast<scf::ForOp>(OpBuilder(original).clone(*original));
    std::string obstacle = replaceByWavefront(loop, TimeTiles::Purpose::Steps, cacheBytes);
    if (obstacle.empty())
      original->erase();
    return obstacle;
  }
};

} // namespace
} // namespace hpk::compiler
