// DropDeadZeros: do not zero an array whose every cell is set before any is read.
//
//   hpk.zero %y
//   hpk.forall [0] to [%n] { hpk.write %y[%i], ... }   =>   hpk.forall [0] to [%n] { ... }
//
// That is most `out` parameters and temporaries, and it saves a pass over their memory.
// Runs before ResolveHazards, which moves some writes to other arrays.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Uses.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_DROPDEADZEROS
#include "Passes.h.inc"

namespace {

/// The array that `op` fills, if that is all it does. A called kernel's `out` starts with a forall.
Value filledArray(Operation *op) {
  if (auto zero = dyn_cast<ir::ZeroOp>(op))
    return zero.getArray();
  auto forall = dyn_cast<ir::ForallOp>(op);
  if (!forall || !llvm::hasSingleElement(*forall.getBody()) || ir::launchAround(op))
    return {};
  auto write = dyn_cast<ir::WriteOp>(forall.getBody()->front());
  return write && setsWholeArray(Access(write)) ? write.getArray() : Value();
}

struct DropDeadZeros : impl::DropDeadZerosBase<DropDeadZeros> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (Value array = filledArray(op);
          array && op->getNextNode() && findOverwrite(array, op->getNextNode()))
        op->erase();
    });
  }
};

} // namespace
} // namespace hpk::compiler
