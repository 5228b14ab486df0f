// TileTime: run several steps of a time loop on one block of the grid while it is in the cache.
//
//   for t { stencil; swap; source; receivers }
//     =>
//   for each few steps { for each phase { launch tiles: for each block: for t { ... } }; swaps }
//
// Statements that hand a temporary on, too dear for FuseProducers, are run as one such step.
// Runs before MapToTiles, which makes rows of the statements inside the kernel.
#include "compiler/cpu/Wavefront.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_TILETIME
#include "Passes.h.inc"

namespace {

/// So that they can be done block by block, as all else is.
void spellOutWholeArrayOps(scf::ForOp loop) {
  loop.walk([](Operation *op) {
    if (!isa<ir::ZeroOp, ir::CopyOp>(op))
      return;
    Builder b(op);
    Value to = op->getOperand(0);
    auto type = cast<ir::ArrayType>(to.getType());
    b.forall(nameOf(to), SmallVector<Value>(type.getRank(), b(0)), ir::extentsOf(to),
             [&](ValueRange cell) {
               b.write(to, cell,
                       isa<ir::CopyOp>(op) ? b.read(op->getOperand(1), cell)
                                           : b.zero(type.getValueType()));
             });
    op->erase();
  });
}

/// The ops from the first use of some temporaries to their last, in one block.
struct Chain {
  Operation *first, *last;
  SmallVector<ir::DeclareOp> temporaries;
};

SmallVector<Chain> chainsIn(Block &block) {
  auto isBefore = [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); };
  SmallVector<Chain> lives, chains;
  for (auto declare : block.getOps<ir::DeclareOp>()) {
    auto users = llvm::map_to_vector(
        declare->getUsers(), [&](Operation *user) { return block.findAncestorOpInBlock(*user); });
    if (declare.getType().getRank() > 1 && !users.empty() &&
        llvm::all_of(users, llvm::IsaPred<ir::ForallOp, ir::ZeroOp>))
      lives.push_back(
          {*llvm::min_element(users, isBefore), *llvm::max_element(users, isBefore), {declare}});
  }
  llvm::sort(lives, [&](auto &a, auto &b) { return isBefore(a.first, b.first); });
  for (const Chain &life : lives) {
    if (chains.empty() || isBefore(chains.back().last, life.first)) {
      chains.push_back(life);
      continue;
    }
    chains.back().last = std::max(chains.back().last, life.last, isBefore);
    chains.back().temporaries.append(life.temporaries);
  }
  return chains;
}

/// Builds the wavefront of `loop`, or returns why not. Either way the loop is gone.
std::string replaceByWavefront(scf::ForOp loop, TimeTiles::Purpose purpose, int64_t cacheBytes) {
  spellOutWholeArrayOps(loop);
  TimeLoop time(loop, TimeTiles::maxAxes);
  std::optional<TimeTiles> tiles;
  if (time.obstacle.empty())
    tiles.emplace(time, purpose, cacheBytes);
  std::string obstacle = tiles ? tiles->obstacle : time.obstacle;
  if (obstacle.empty())
    buildWavefront(time, *tiles);
  else
    loop.erase();
  return obstacle;
}

void tileChain(const Chain &chain, int64_t cacheBytes) {
  SmallVector<Operation *> ops;
  for (ir::DeclareOp declare : chain.temporaries)
    if (declare->isBeforeInBlock(chain.first))
      ops.push_back(declare);
  for (Operation *op = chain.first; op != chain.last->getNextNode(); op = op->getNextNode())
    ops.push_back(op);
  // Later ops may go on using plain values from the chain, whose originals therefore stay.
  auto outlives = [&](Operation *op) {
    return !isPure(op) && llvm::any_of(op->getUsers(), [&](Operation *user) {
      user = op->getBlock()->findAncestorOpInBlock(*user);
      return chain.last->isBeforeInBlock(user) || isPure(user);
    });
  };
  if (llvm::any_of(ops, outlives) || llvm::any_of(ops, hasDirectives))
    return;

  Builder b(chain.first);
  scf::ForOp loop = b.loop("", 0, 1, 1, [&](Index) {
    IRMapping copies;
    for (Operation *op : ops)
      b.clone(*op, copies);
  });
  if (!replaceByWavefront(loop, TimeTiles::Purpose::Chain, cacheBytes).empty())
    return;
  for (Operation *op : llvm::reverse(ops))
    if (op->use_empty())
      op->erase();
}

struct TileTime : impl::TileTimeBase<TileTime> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(tileLoops()))
      return signalPassFailure();
    SmallVector<Chain> chains;
    getOperation().walk([&](Block *block) {
      if (!block->empty() && !block->front().getParentOfType<host::KernelOp>())
        chains.append(chainsIn(*block));
    });
    for (const Chain &chain : chains)
      tileChain(chain, cacheBytes);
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
      if (!loop->walk([&](LoopLikeOpInterface inner) {
                 return inner != loop && !ir::launchAround(inner) ? WalkResult::interrupt()
                                                                  : WalkResult::advance();
               })
               .wasInterrupted())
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
