#include "compiler/cpu/Chains.h"

#include "compiler/analysis/Uses.h"
#include "compiler/cpu/Wavefront.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/Host.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
namespace {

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

} // namespace

void tileChains(Operation *root, int64_t cacheBytes) {
  SmallVector<Chain> chains;
  root->walk([&](Block *block) {
    if (!block->empty() && !block->front().getParentOfType<host::KernelOp>())
      chains.append(chainsIn(*block));
  });
  for (const Chain &chain : chains)
    tileChain(chain, cacheBytes);
}

} // namespace hpk::compiler
