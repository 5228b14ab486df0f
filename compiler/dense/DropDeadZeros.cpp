// DropDeadZeros: do not zero an array whose every cell is set before any is read.
//
//   hpk.zero %y
//   hpk.forall [0] to [%n] { hpk.write %y[%i], ... }   =>   hpk.forall [0] to [%n] { ... }
//
// That is most `out` parameters and temporaries, and it saves a pass over their memory.
// Runs before ResolveHazards, which moves some writes to other arrays.
#include "compiler/analysis/Access.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_DROPDEADZEROS
#include "Passes.h.inc"

namespace {

bool isDead(ir::ZeroOp zero) {
  // The statement that uses the array next, and its uses.
  Operation *next = nullptr;
  SmallVector<Operation *> users;
  for (Operation *user : zero.getArray().getUsers()) {
    Operation *statement = zero->getBlock()->findAncestorOpInBlock(*user);
    if (!statement || !zero->isBeforeInBlock(statement) ||
        (next && next->isBeforeInBlock(statement)))
      continue;
    if (statement != next)
      users.clear();
    next = statement;
    users.push_back(user);
  }
  return users.size() == 1 && isa<ir::WriteOp>(users[0]) && users[0]->getParentOp() == next &&
         setsWholeArray(Access(users[0]));
}

struct DropDeadZeros : impl::DropDeadZerosBase<DropDeadZeros> {
  void runOnOperation() override {
    getOperation().walk([](ir::ZeroOp zero) {
      if (isDead(zero))
        zero.erase();
    });
  }
};

} // namespace
} // namespace hpk::compiler
