// ResolveHazards: make "every read sees the values from before" true of plain loads and stores.
//
//   hpk.forall {                            %next = hpk.declare
//     hpk.write %u[%i], %u[%i - 1]    =>    hpk.forall { hpk.write %next[%i], %u[%i - 1] }
//   }                                       hpk.swap %u, %next
//
// One that leaves out a frame of cells carries those over, and one that writes less reads from a
// copy instead. One that is proved never to read what it has written, as in `u[i] += 1` or a
// red-black sweep, stays in place.
// Additions that may meet in one cell become atomic, in a wider copy if the cells are narrow.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Facts.h"
#include "compiler/dense/Products.h"
#include "compiler/ir/Annotations.h"
#include "compiler/ir/WholeArrays.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_RESOLVEHAZARDS
#include "Passes.h.inc"

namespace {

enum class Meeting : uint8_t {
  Never,
  /// Only within one iteration of all the loops around both.
  InOneIteration,
  /// Only within one point of the forall, and so on one thread.
  InOnePoint,
  Anywhere,
};

/// Two forms that are equal if the indices are. In `u[i + k]` the sum may wrap, but a k that both
/// share cancels all the same.
std::pair<Linear, Linear> comparable(Value first, Value second, ir::ForallOp forall) {
  Linear own = linearize(first), other = linearize(second);
  own.terms.remove_if([&](const auto &term) {
    return isInvariant(term.first, forall) && other.terms.lookup(term.first) == term.second &&
           other.terms.erase(term.first);
  });
  auto isOfLoops = [&](const Linear &form) {
    return llvm::all_of(form.terms, [&](const auto &term) {
      return rangeOf(term.first) && std::abs(term.second) < 1024;
    });
  };
  if (isOfLoops(own) && isOfLoops(other))
    return {own, other};
  return {linearize(first, Arithmetic::Exact), linearize(second, Arithmetic::Exact)};
}

/// Where two accesses to one array can touch the same cell.
Meeting whereTheyMeet(Access first, Access second, ir::ForallOp forall) {
  Facts facts(forall);
  facts.assumeReached(first.op, Facts::First);
  facts.assumeReached(second.op, Facts::Second);
  for (unsigned axis = 0; axis < first.rank(); ++axis)
    if (!first.folds(axis) && !second.folds(axis)) {
      auto [own, other] = comparable(first.index(axis), second.index(axis), forall);
      Facts::Form index = facts.formOf(own, Facts::First);
      facts.assumeEqual(index, facts.formOf(other, Facts::Second));
    }
  if (facts.isImpossible())
    return Meeting::Never;

  auto isShared = [&](Value index) {
    Facts::Form own = facts.formOf(index, Facts::First), other = facts.formOf(index, Facts::Second);
    return facts.provesEqual(own, other);
  };
  if (!llvm::all_of(forall.getBody()->getArguments(), isShared))
    return Meeting::Anywhere;
  for (Operation *parent = first.op; parent != forall; parent = parent->getParentOp())
    if (auto loop = dyn_cast<scf::ForOp>(parent);
        loop && loop->isAncestor(second.op) && !isShared(loop.getInductionVar()))
      return Meeting::InOnePoint;
  return Meeting::InOneIteration;
}

/// The accesses of one forall to one array that it writes.
class ArrayHazards {
public:
  ArrayHazards(ir::ForallOp forall, Value array) : forall(forall), array(array), b(forall) {
    for (Access access : Access::under(forall))
      if (access.array() == array) {
        (access.asWrite() ? writes : reads).push_back(access);
        order.try_emplace(access.op, order.size());
      }
  }

  void resolve() {
    bool additionsMeet = markAtomics();
    if (additionsMeet && type().getElement() != type().getValueType())
      return addInWiderCopy();
    llvm::erase_if(reads, [&](Access read) { return !maySeeNewValue(read); });
    if (reads.empty())
      return;
    if (writes.size() == 1 && adds(writes[0]) && !additionsMeet && writes[0].isInside())
      spellOutAddition(writes[0].asWrite());
    if (llvm::any_of(writes, setsWholeArray) && llvm::none_of(writes, adds))
      return writeToNewArray();
    if (!additionsMeet && !isContraction(forall) && leavesOnlyAFrame()) {
      coverWholeArray();
      return writeToNewArray();
    }
    readFromCopy();
  }

private:
  static bool adds(Access write) { return write.asWrite().getAdds(); }
  ir::ArrayType type() const { return cast<ir::ArrayType>(array.getType()); }

  Value declareLike(StringRef suffix, Type element) {
    return b.declareArray((nameOf(array) + suffix).str(), element, ir::extentsOf(array));
  }

  /// Returns whether a cell may be added to and also written another time.
  bool markAtomics() {
    bool meet = false;
    for (Access addition : llvm::make_filter_range(writes, adds))
      for (Access other : writes) {
        Meeting meeting = whereTheyMeet(addition, other, forall);
        meet |= meeting > (other.op == addition.op ? Meeting::InOneIteration : Meeting::Never);
        if (meeting == Meeting::Anywhere) {
          addition.asWrite().setAtomic(true);
          break;
        }
      }
    return meet;
  }

  bool maySeeNewValue(Access read) {
    return llvm::any_of(writes, [&](Access write) {
      bool readsFirst = order[read.op] < order[write.op];
      return whereTheyMeet(read, write, forall) >
             (readsFirst ? Meeting::InOneIteration : Meeting::Never);
    });
  }

  /// Whether each point writes only its own cell, in a box that misses a few cells at most.
  bool leavesOnlyAFrame() {
    static constexpr int64_t maxFrame = 16;
    auto isThin = [](Value from, Value to) {
      std::optional<int64_t> gap = distanceBetween(from, to);
      return gap >= 0 && gap <= maxFrame;
    };
    ValueRange point = forall.getBody()->getArguments();
    return llvm::all_of(writes,
                        [&](Access write) {
                          return llvm::equal(write.asWrite().getIndices(), point) &&
                                 write.isInside();
                        }) &&
           llvm::all_of(forall.getBegins(), [&](Value begin) { return isThin(b(0), begin); }) &&
           llvm::equal(forall.getEnds(), ir::extentsOf(array), isThin);
  }

  /// Has the forall run over the whole array, and first set each cell to its old value.
  void coverWholeArray() {
    Block &body = *forall.getBody();
    Builder top(&body.front());
    Value inBox = top.boolean(true);
    for (auto [index, begin, end, extent] :
         llvm::zip(body.getArguments(), forall.getBeginsMutable(), forall.getEndsMutable(),
                   ir::extentsOf(array))) {
      if (getConstantIntValue(begin.get()) != 0)
        inBox = top.both(inBox, top(index) >= begin.get());
      if (end.get() != extent)
        inBox = top.both(inBox, top(index) < end.get());
      begin.set(b(0));
      end.set(extent);
    }
    top.write(array, body.getArguments(), top.read(array, body.getArguments()));
    Operation *kept = &*std::prev(top.getInsertionPoint());
    writes.emplace_back(kept);
    top.guard(inBox, top.getInsertionPoint(), body.end());
  }

  void writeToNewArray() {
    Value next = declareLike("_next", type().getElement());
    for (Access write : writes)
      write.setArray(next);
    b.setInsertionPointAfter(forall);
    ir::SwapOp::create(b, array, next);
  }

  void readFromCopy() {
    noteApplied(forall, "`" + nameOf(array) +
                            "` is copied first, since the statement reads cells that it writes");
    Value before = declareLike("_before", type().getElement());
    ir::CopyOp::create(b, before, array);
    for (Access read : reads)
      read.setArray(before);
  }

  void addInWiderCopy() {
    Value wide = declareLike("_wide", type().getValueType());
    copyCells(b, forall.getLabel() + "_widen", wide, array);
    for (Access write : writes) {
      write.setArray(wide);
      if (adds(write))
        continue;
      Builder before(write.op);
      write.asWrite().getValueMutable().assign(
          before.roundTo(write.asWrite().getValue(), type().getElement()));
    }
    b.setInsertionPointAfter(forall);
    copyCells(b, forall.getLabel() + "_narrow", array, wide);
  }

  ir::ForallOp forall;
  Value array;
  Builder b;
  SmallVector<Access> reads, writes;
  DenseMap<Operation *, size_t> order;
};

struct ResolveHazards : impl::ResolveHazardsBase<ResolveHazards> {
  void runOnOperation() override {
    llvm::SetVector<std::pair<ir::ForallOp, Value>> written;
    getOperation().walk([&](ir::WriteOp write) {
      if (auto forall = write->getParentOfType<ir::ForallOp>())
        written.insert({forall, write.getArray()});
    });
    for (auto [forall, array] : written)
      ArrayHazards(forall, array).resolve();
  }
};

} // namespace
} // namespace hpk::compiler
