#include "compiler/analysis/Uses.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"

namespace hpk::compiler {

Operation *firstUseIn(Block &block, Value value) {
  Operation *first = nullptr;
  for (Operation *user : value.getUsers())
    if (Operation *own = block.findAncestorOpInBlock(*user);
        own && (!first || own->isBeforeInBlock(first)))
      first = own;
  return first;
}

Operation *lastUseOf(Value result) {
  Operation *last = result.getDefiningOp();
  for (Operation *user : result.getUsers())
    if (Operation *own = last->getBlock()->findAncestorOpInBlock(*user); last->isBeforeInBlock(own))
      last = own;
  return last;
}

bool outlives(Value array, Operation *loop) {
  return !array.getDefiningOp<ir::DeclareOp>() || array.getParentBlock() != loop->getBlock() ||
         loop->isBeforeInBlock(lastUseOf(array));
}

Operation *findOverwrite(Value array, Operation *start) {
  Operation *next = nullptr;
  SmallVector<Operation *> users;
  for (Operation *user : array.getUsers()) {
    Operation *statement = start->getBlock()->findAncestorOpInBlock(*user);
    if (!statement || statement->isBeforeInBlock(start) ||
        (next && next->isBeforeInBlock(statement)))
      continue;
    if (statement != next)
      users.clear();
    next = statement;
    users.push_back(user);
  }
  // A sparse op that writes a vector sets all of it.
  if (users.size() == 1 && users[0] == next && isSparseWork(next))
    return hasEffect<MemoryEffects::Write>(next, array) ? next : nullptr;
  bool overwrites = users.size() == 1 && isa<ir::WriteOp>(users[0]) &&
                    users[0]->getParentOp() == next && setsWholeArray(Access(users[0]));
  return overwrites ? next : nullptr;
}

void eraseIfUnused(Operation *declaration) {
  if (!llvm::all_of(declaration->getUsers(), llvm::IsaPred<ir::ZeroOp>))
    return;
  for (Operation *zero : llvm::make_early_inc_range(declaration->getUsers()))
    zero->erase();
  declaration->erase();
}

} // namespace hpk::compiler
