#include "compiler/conv/Epilogue.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Uses.h"
#include "compiler/conv/Estimate.h"
#include "compiler/conv/Slabs.h"
#include "compiler/dense/Products.h"
#include "compiler/ir/Annotations.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {
namespace {

constexpr size_t maxAccessesOfFollower = 16;

bool uses(Operation *root, Value array) {
  return llvm::any_of(array.getUsers(), [&](Operation *user) { return root->isAncestor(user); });
}

class Follower {
public:
  Follower(ir::ForallOp first, bool inPieces) : first(first), inPieces(inPieces) {}

  bool absorb() {
    if (!findStatement() || !matchPoints() || (inPieces && !keepsPiecesApart()))
      return false;
    for (Operation *op : between)
      op->moveBefore(first);
    Builder b(second);
    b.setInsertionPointToEnd(first.getBody());
    size_t earlier = Access::under(first).size();
    for (Operation &op : *second.getBody())
      b.clone(op, mapping);
    std::vector<Access> accesses = Access::under(first);
    for (Access access : llvm::drop_begin(accesses, earlier))
      if (ir::WriteOp write = writes.lookup(access.array()))
        forward(write, access);
    noteApplied(first, "fused with the statement at " + positionOf(second.getLoc()));
    second.erase();
    for (auto [array, write] : writes)
      overwritten.contains(array) ? write.erase() : dropIfUnread(array, write);
    return true;
  }

private:
  bool findStatement() {
    Operation *next = first->getNextNode();
    for (; next && !isa<ir::ForallOp>(next); next = next->getNextNode()) {
      bool mayGoAhead = (isPure(next) && next->getNumRegions() == 0 &&
                         !next->hasTrait<OpTrait::IsTerminator>()) ||
                        isa<ir::DeclareOp, memref::LoadOp>(next) ||
                        (isa<ir::ZeroOp>(next) && !uses(first, next->getOperand(0)));
      if (!mayGoAhead)
        return false;
      between.push_back(next);
    }
    second = cast_or_null<ir::ForallOp>(next);
    return second && !hasDirectives(second) && !Algorithm::of(second) &&
           holdsAny<ir::WriteOp>(second) &&
           !holdsAny<ir::ReduceOp, ir::ForallOp, ir::AccumulateOp>(*second.getBody()) &&
           Access::under(second).size() <= maxAccessesOfFollower;
  }

  /// The one write of `first` to `array`, if it sets all of it.
  ir::WriteOp wholeWriteOf(Value array) const {
    auto all = llvm::filter_to_vector(Access::under(first), [&](Access access) {
      return access.asWrite() && access.array() == array;
    });
    return all.size() == 1 && setsWholeArray(all[0]) ? all[0].asWrite() : nullptr;
  }

  /// Whether the second statement touches what the first writes only at the same point.
  bool matchPoints() {
    llvm::SetVector<Value> changed = changedArrays(first);
    for (Access access : Access::under(second)) {
      if (!changed.contains(access.array()))
        continue;
      ir::WriteOp write = wholeWriteOf(access.array());
      if (!write || !coversArray(access, second))
        return false;
      writes[access.array()] = write;
      if (access.asWrite() &&
          (access.op->getParentOp() != second || !overwritten.insert(access.array()).second))
        return false;
      for (auto [axis, index] : llvm::enumerate(write.getIndices())) {
        if (mapping.contains(access.index(axis)) && mapping.lookup(access.index(axis)) != index)
          return false;
        mapping.map(access.index(axis), index);
      }
    }
    return !writes.empty();
  }

  bool keepsPiecesApart() const {
    return mayRunInPieces(second) && llvm::all_of(changedArrays(second), [&](Value array) {
             return writes.contains(array) || !uses(first, array);
           });
  }

  /// Has a later access see the value that `write` stores.
  static void forward(ir::WriteOp write, Access later) {
    Builder b(later.op);
    Value stored = readBack(b, write.getValue(), later.type());
    if (ir::ReadOp read = later.asRead()) {
      read.replaceAllUsesWith(stored);
      read.erase();
    } else if (ir::WriteOp again = later.asWrite(); again.getAdds()) {
      again.getValueMutable().assign(b.combine(ir::Combiner::Sum, stored, again.getValue()));
      again.setAdds(false);
    }
  }

  static void dropIfUnread(Value array, ir::WriteOp write) {
    if (!array.getDefiningOp<ir::DeclareOp>() ||
        !llvm::all_of(array.getUsers(),
                      [&](Operation *user) { return user == write || isa<ir::ZeroOp>(user); }))
      return;
    write.erase();
    eraseIfUnused(array.getDefiningOp());
  }

  ir::ForallOp first, second;
  bool inPieces;
  SmallVector<Operation *> between;
  /// From the indices of the second to those of the first.
  IRMapping mapping;
  /// The writes of the first whose arrays the second uses, and the arrays that it writes again.
  llvm::SmallMapVector<Value, ir::WriteOp, 2> writes;
  llvm::SmallDenseSet<Value> overwritten;
};

} // namespace

void setInsteadOfAddingToZeros(ir::ForallOp forall) {
  std::vector<Access> accesses = Access::under(forall);
  for (ir::WriteOp write : forall.getBody()->getOps<ir::WriteOp>()) {
    Value array = write.getArray();
    if (!write.getAdds() || !coversArray(Access(write), forall) ||
        llvm::count_if(accesses, [&](Access other) { return other.array() == array; }) != 1)
      continue;
    Operation *previous = forall->getPrevNode();
    while (previous && !uses(previous, array))
      previous = previous->getPrevNode();
    if (isa_and_nonnull<ir::ZeroOp>(previous)) {
      previous->erase();
      write.setAdds(false);
    }
  }
}

size_t absorbFollowers(ir::ForallOp forall, bool inPieces) {
  size_t count = 0;
  while (Follower(forall, inPieces).absorb())
    ++count;
  return count;
}

} // namespace hpk::compiler
