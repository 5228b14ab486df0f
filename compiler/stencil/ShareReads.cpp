// ShareReads: within a forall, read each cell once.
//
//   %a = hpk.read %u[%i]                              %a = hpk.read %u[%i]
//   scf.if %steep { %b = hpk.read %u[%i] ... }   =>   scf.if %steep { ... %a ... }
//
// CSE stops at a branch or a write, but in a forall every read sees the same old values. With the
// reads shared it can share the arithmetic on them, which `fn`s and fusion repeat for each
// neighbour. Runs before ResolveHazards, after which a read means a plain load.
#include "compiler/Passes.h"

#include <map>

namespace hpk::compiler {
#define GEN_PASS_DEF_SHAREREADS
#include "Passes.h.inc"

namespace {

/// By operands and rules, the reads that every path to here has made.
using EarlierReads = std::map<SmallVector<const void *>, Value>;

void share(Block &block, EarlierReads &earlier) {
  SmallVector<EarlierReads::iterator> own;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        share(inner, earlier);
    auto read = dyn_cast<ir::ReadOp>(op);
    if (!read)
      continue;
    SmallVector<const void *> key = {read.getRulesAttr().getAsOpaquePointer()};
    for (Value operand : read->getOperands())
      key.push_back(operand.getAsOpaquePointer());
    auto [entry, isFirst] = earlier.try_emplace(key, read);
    if (isFirst) {
      own.push_back(entry);
    } else {
      read.replaceAllUsesWith(entry->second);
      read.erase();
    }
  }
  for (EarlierReads::iterator entry : own)
    earlier.erase(entry);
}

struct ShareReads : impl::ShareReadsBase<ShareReads> {
  void runOnOperation() override {
    getOperation().walk([](ir::ForallOp forall) {
      EarlierReads earlier;
      share(*forall.getBody(), earlier);
    });
  }
};

} // namespace
} // namespace hpk::compiler
