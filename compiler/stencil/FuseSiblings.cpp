// FuseSiblings: join neighbouring statements over one box that use the same arrays.
//
//   next[i] = f(u)                                   forall i {
//   change = max(i: abs(next[i] - u[i]))      =>       next[i] = f(u)
//                                                      accumulate max, abs(f(u) - u[i])
//                                                    }
//
// What they share is then fetched from memory once. The second may read what the first writes only
// at the very cell, where it takes the value instead. In a `while` loop, statements on vectors join
// even if they share nothing, to save a launch.
// Runs before ResolveHazards, while a read still means the value from before the statement.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/dense/Products.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_FUSESIBLINGS
#include "Passes.h.inc"

namespace {

/// Beyond these, a kernel runs out of registers, or of the streams that a prefetcher follows.
constexpr size_t maxArrays = 12, maxAccesses = 96;

/// For each axis, which index of the forall and what offset; nothing unless each point has a cell
/// of its own.
using Cell = SmallVector<std::pair<unsigned, int64_t>>;
std::optional<Cell> cellOf(Access access) {
  Operation *forall = ir::launchAround(access.op);
  Cell cell;
  llvm::SmallDenseSet<Value> indices;
  for (unsigned axis = 0; axis < access.rank(); ++axis) {
    std::optional<Shift> shift = asShift(access.index(axis), forall);
    if (!shift || access.rule(axis) != ir::Rule::Inside)
      return std::nullopt;
    cell.emplace_back(shift->index.getArgNumber(), shift->offset);
    indices.insert(shift->index);
  }
  return indices.size() == forall->getRegion(0).getNumArguments() ? std::optional(cell)
                                                                  : std::nullopt;
}

/// The arrays, matrices and variables that ops use and change, and the values that they need.
struct Footprint {
  llvm::SmallDenseSet<Value> used, changed;

  void add(Operation *root) {
    changed.insert_range(root->getResults());
    root->walk([&](Operation *op) {
      used.insert_range(op->getOperands());
      for (Value operand : op->getOperands())
        if (hasEffect<MemoryEffects::Write>(op, operand))
          changed.insert(operand);
    });
  }

  bool conflictsWith(Operation *op) const {
    Footprint other;
    other.add(op);
    return llvm::any_of(other.used, [&](Value value) { return changed.contains(value); }) ||
           llvm::any_of(other.changed, [&](Value value) { return used.contains(value); });
  }
};

class Siblings {
public:
  Siblings(ir::ForallOp first, ir::ForallOp second)
      : first(first), second(second), earlier(Access::under(first)), later(Access::under(second)) {}

  /// If it does, `first` holds both.
  bool fuseIfItPays() {
    if (isContraction(first) || isContraction(second) ||
        first.getBegins().size() != second.getBegins().size() ||
        !llvm::equal(first->getOperands(), second->getOperands(), isSameIndex) ||
        !(shareAnArray() || areShortSteps()))
      return false;
    std::string obstacle = findObstacle();
    std::string other = "the statement at " + positionOf(first.getLoc());
    if (!obstacle.empty()) {
      noteDeclined(second, "fusing with " + other + ": " + obstacle);
      return false;
    }
    fuse();
    return true;
  }

private:
  bool shareAnArray() const {
    return llvm::any_of(earlier, [&](Access a) {
      return !a.array().getDefiningOp<ir::TableOp>() &&
             llvm::any_of(later, [&](Access b) { return a.array() == b.array(); });
    });
  }

  /// As the updates of vectors in a solver are, whose launches cost about as much as their work.
  bool areShortSteps() {
    return first.getBegins().size() == 1 && first->getParentOfType<scf::WhileOp>() &&
           llvm::all_of(llvm::concat<Access>(earlier, later),
                        [](Access access) { return cellOf(access).has_value(); });
  }

  static bool readsNeighbours(ArrayRef<Access> accesses, Access write) {
    return llvm::any_of(accesses, [&](Access read) {
      return read.asRead() && read.array() == write.array() &&
             (!cellOf(read) || cellOf(read) != cellOf(write));
    });
  }

  std::string findObstacle() {
    if (hasDirectives(first) || hasDirectives(second))
      return "one of them has directives";
    llvm::SmallDenseSet<Value> arrays;
    for (Access access : llvm::concat<Access>(earlier, later)) {
      arrays.insert(access.array());
      if (access.asWrite() && !cellOf(access))
        return ("`" + access.label() + "` is not written cell by cell").str();
    }
    if (arrays.size() > maxArrays || earlier.size() + later.size() > maxAccesses)
      return "the kernel would be too large";

    for (Access write : llvm::make_filter_range(earlier, [](Access a) { return !!a.asWrite(); })) {
      bool isKnown = write.op->getParentOp() == first && llvm::count_if(earlier, [&](Access other) {
                                                           return other.asWrite() &&
                                                                  other.array() == write.array();
                                                         }) == 1;
      for (Access access : later) {
        if (access.array() != write.array())
          continue;
        if (access.asWrite() || !isKnown || cellOf(access) != cellOf(write))
          return ("this one needs all of `" + write.label() + "` to be done").str();
        forwarded.emplace_back(access.asRead(), write.asWrite());
      }
    }
    for (Access write : later)
      if (write.asWrite() && readsNeighbours(earlier, write) && !readsNeighbours(later, write))
        return ("`" + write.label() + "` would need a second buffer").str();
    return planMoves() ? "" : "what lies between them depends on both";
  }

  /// What lies between them goes before the first if it can, and else after the second.
  bool planMoves() {
    Footprint passed, delayed;
    passed.add(first);
    for (Operation *op = first->getNextNode(); op != second; op = op->getNextNode()) {
      if (!passed.conflictsWith(op)) {
        ahead.push_back(op);
        continue;
      }
      // The second statement may rely on a check.
      if (holdsAny<ir::FailOp>(op))
        return false;
      passed.add(op);
      delayed.add(op);
    }
    // Two reductions into one variable might not combine in the same way.
    first.walk([&](ir::AccumulateOp op) { delayed.changed.insert(op.getVariable()); });
    return !delayed.conflictsWith(second);
  }

  void fuse() {
    for (Operation *op : ahead)
      op->moveBefore(first);
    for (auto [own, other] :
         llvm::zip(first.getBody()->getArguments(), second.getBody()->getArguments()))
      other.replaceAllUsesWith(own);
    first.getBody()->getOperations().splice(first.getBody()->end(),
                                            second.getBody()->getOperations());
    for (auto [read, write] : forwarded) {
      spellOutAddition(write);
      Builder b(read);
      read.replaceAllUsesWith(readBack(b, write.getValue(), write.getArray().getType()));
      read.erase();
    }
    // So that no read comes after a write, which would take a second buffer.
    auto writes =
        llvm::make_filter_range(earlier, [](Access access) { return !!access.asWrite(); });
    if (llvm::all_of(writes, [&](Access write) { return write.op->getParentOp() == first; }))
      for (Access write : writes)
        write.op->moveBefore(first.getBody(), first.getBody()->end());
    inheritAnnotations(first, second);
    noteApplied(first, "fused with the statement at " + positionOf(second.getLoc()));
    second.erase();
  }

  ir::ForallOp first, second;
  std::vector<Access> earlier, later;
  SmallVector<std::pair<ir::ReadOp, ir::WriteOp>> forwarded;
  SmallVector<Operation *> ahead;
};

struct FuseSiblings : impl::FuseSiblingsBase<FuseSiblings> {
  void runOnOperation() override {
    ir::ForallOp previous;
    for (Operation *statement : statementsUnder(getOperation())) {
      auto forall = dyn_cast<ir::ForallOp>(statement);
      if (!previous || !forall || previous->getBlock() != forall->getBlock() ||
          !Siblings(previous, forall).fuseIfItPays())
        previous = forall;
    }
  }
};

} // namespace
} // namespace hpk::compiler
