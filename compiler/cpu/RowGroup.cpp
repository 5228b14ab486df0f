#include "compiler/cpu/RowGroup.h"

#include "compiler/analysis/Linear.h"

#include <set>

namespace hpk::compiler {

/// The rows that a group of `size` runs along. Each takes a pointer, and a way of the cache.
static int64_t countStreams(ir::ForallOp forall, unsigned axis, int64_t size) {
  std::set<SmallVector<intptr_t>> streams;
  for (Access access : Access::under(forall))
    for (int64_t member = 0; member < size; ++member) {
      SmallVector<intptr_t> row = {reinterpret_cast<intptr_t>(access.array().getAsOpaquePointer())};
      for (unsigned own = 0; own + 1 < access.rank(); ++own) {
        Linear index = linearize(access.index(own));
        row.push_back(index.constant +
                      member * index.terms.lookup(forall.getBody()->getArgument(axis)));
      }
      streams.insert(row);
    }
  return std::ssize(streams);
}

int64_t chooseRowGroup(ir::ForallOp forall, unsigned axis) {
  constexpr int64_t largest = 4, maxOps = 256, maxStreams = 12, percentToSave = 15;
  Block &body = *forall.getBody();
  int64_t ops = 0;
  auto visit = [&](Operation *op) {
    return ++ops > maxOps || isa<LoopLikeOpInterface>(op) ? WalkResult::interrupt()
                                                          : WalkResult::advance();
  };
  if (body.walk(visit).wasInterrupted() || body.getOps<ir::ReadOp>().empty())
    return 1;
  int64_t size = 1;
  for (; size < largest; size *= 2) {
    int64_t apart = 2 * countStreams(forall, axis, size);
    int64_t together = countStreams(forall, axis, 2 * size);
    if (together > maxStreams || 100 * (apart - together) < percentToSave * apart)
      break;
  }
  return size;
}

/// The writes after which their point touches that array no more, other than by such writes.
static DenseSet<Operation *> lastWritesOf(ir::ForallOp forall) {
  DenseSet<Operation *> writes;
  DenseSet<Value> touchedLater;
  std::vector<Access> accesses = Access::under(forall);
  for (Access access : llvm::reverse(accesses))
    if (access.asWrite() && access.op->getParentOp() == forall &&
        !touchedLater.contains(access.array()))
      writes.insert(access.op);
    else
      touchedLater.insert(access.array());
  return writes;
}

/// Points are independent, so their last writes can wait for all reads, which else would stall
/// behind stores to addresses that look alike.
void cloneRowGroup(Builder &b, ir::ForallOp forall, MutableArrayRef<IRMapping> points) {
  DenseSet<Operation *> lastWrites = lastWritesOf(forall);
  for (bool isLast : {false, true})
    for (IRMapping &point : points)
      for (Operation &op : *forall.getBody())
        if (lastWrites.contains(&op) == isLast)
          b.clone(op, point);
}

static bool readsSameCell(ir::ReadOp a, ir::ReadOp b) {
  return a.getArray() == b.getArray() && a.getRules() == b.getRules() &&
         (Access(a).isInside() || a.getFills() == b.getFills()) &&
         llvm::equal(a.getIndices(), b.getIndices(), isSameIndex);
}

/// No point writes a cell that another reads, so the value cannot have changed in between.
void shareRowGroupReads(ir::ForallOp forall, ArrayRef<IRMapping> points) {
  SmallVector<ir::ReadOp> ofOthers;
  for (const IRMapping &point : points) {
    SmallVector<ir::ReadOp> own;
    for (ir::ReadOp original : forall.getOps<ir::ReadOp>()) {
      auto read = cast<ir::ReadOp>(point.lookup(original.getOperation()));
      auto *earlier =
          llvm::find_if(ofOthers, [&](ir::ReadOp other) { return readsSameCell(read, other); });
      if (earlier == ofOthers.end()) {
        own.push_back(read);
        continue;
      }
      read.replaceAllUsesWith(earlier->getResult());
      read.erase();
    }
    ofOthers.append(own);
  }
}

} // namespace hpk::compiler
