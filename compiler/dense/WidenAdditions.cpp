// WidenAdditions: keep the total of a long `+=` of f32 in f64, as that of a `sum` is.
//
//                                            forall i { wide[0, i] = f64(y[t, i]) }
//   forall i, j { if c { y[t, i] += x } } => forall i, j { if c { wide[0, i] += f64(x) } }
//                                            forall i { y[t, i] = f32(wide[0, i]) }
//
// A running total in f32 is off by a hundredth after a million terms.
// Runs after ExposeReductions and LowerInnerLoops, on the additions that they have left.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"
#include "compiler/ir/Annotations.h"

#include "compiler/Passes.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_WIDENADDITIONS
#include "Passes.h.inc"

namespace {

constexpr int64_t farthest = int64_t(1) << 56;

/// Whether the loops that have no part in choosing the cell may be long. Where data chooses it, a
/// few cells of a large grid are usual, and a copy of that would cost too much.
bool mayBeLong(ir::WriteOp addition, ir::ForallOp forall) {
  auto isBehindCell = [&](Value index) {
    return llvm::any_of(addition.getIndices(),
                        [&](Value subscript) { return dependenceOf(subscript, index, forall); });
  };
  SmallVector<Value> begins, ends;
  for (Operation *op = addition; op != forall; op = op->getParentOp())
    for (Value index : op->getBlock()->getArguments())
      if (std::optional<LoopRange> range = rangeOf(index); range && !isBehindCell(index)) {
        begins.push_back(range->begin);
        ends.push_back(range->end);
      }
  return !hasFewPoints(begins, ends) && llvm::all_of(addition.getIndices(), [&](Value subscript) {
    return opsBehind<ir::ReadOp>(subscript, forall).empty();
  });
}

class WideCopy {
public:
  WideCopy(ir::ForallOp forall, Value array) : forall(forall), array(array), b(forall) {
    for (Access access : Access::under(forall))
      if (access.asWrite() && access.array() == array)
        writes.push_back(access);
  }

  void run() {
    SmallVector<Value> extents;
    for (unsigned axis : llvm::seq(writes[0].rank())) {
      spans.push_back(chooseSpan(axis));
      extents.push_back(spans.back().isCollapsed ? b(1) : writes[0].extent(axis));
    }
    Value wide = b.declareArray((nameOf(array) + "_wide").str(), b.getF64Type(), extents);
    forEachCell("_widen", [&](ValueRange own, ValueRange original) {
      b.write(wide, own, b.convert(b.read(array, original), b.getF64Type()));
    });
    b.setInsertionPointAfter(forall);
    forEachCell("_narrow", [&](ValueRange own, ValueRange original) {
      b.write(array, original, b.convert(b.read(wide, own), b.getF32Type()));
    });
    for (Access write : writes)
      redirect(write, wide);
  }

private:
  /// The cells of one axis that are copied.
  struct Span {
    Value begin, end;
    /// The index to which all writes keep, if there is one. The span then has one cell or none.
    Value only = {};
    /// Whether the copy has no other cells along this axis.
    bool isCollapsed = false;
  };

  Span chooseSpan(unsigned axis) {
    Value index = writes[0].index(axis), extent = writes[0].extent(axis);
    auto isSame = [&](Access write) { return isSameIndex(write.index(axis), index); };
    if (!isInvariant(index, forall) || !llvm::all_of(writes, isSame))
      return windowOn(axis);
    Value only = hoist(b, index, forall);
    Value count = b.select(b.createOrFold<ir::InsideOp>(only, extent), b(1), b(0));
    return {b(0), count, only, !isInTimeTile()};
  }

  /// A loop around the statement may move a small window along a long axis.
  Span windowOn(unsigned axis) {
    Index extent = b(writes[0].extent(axis));
    SmallVector<Linear> forms;
    for (Access write : writes) {
      std::optional<LoopRange> range = rangeOf(write.index(axis));
      bool isWhole =
          range && getConstantIntValue(range->begin) == 0 && isSameIndex(range->end, extent);
      if (isWhole || !hasInvariantBounds(forms.emplace_back(linearize(write.index(axis))), forall))
        return {b(0), extent};
    }
    Index begin = extent, end = b(0);
    for (const Linear &form : forms) {
      auto [least, greatest] = buildBounds(b, form, forall);
      // Bounds that have wrapped round say nothing.
      Value isSound = b.both(least >= -farthest, b.both(greatest < farthest, least < greatest + 1));
      begin = begin.min(b.select(isSound, least, b(0)));
      end = end.max(b.select(isSound, greatest + 1, extent));
    }
    return {begin.max(0), end.min(extent)};
  }

  /// There, cells must keep their places in the grid.
  bool isInTimeTile() {
    for (Operation *op = forall; op; op = op->getParentOp())
      if (op->hasAttr(timeTileDirective))
        return true;
    return false;
  }

  void forEachCell(StringRef suffix, function_ref<void(ValueRange, ValueRange)> body) {
    SmallVector<Value> begins, ends;
    for (const Span &span : spans) {
      begins.push_back(span.begin);
      ends.push_back(span.end);
    }
    b.forall((forall.getLabel() + suffix).str(), begins, ends, [&](ValueRange cell) {
      SmallVector<Value> own, original;
      for (auto [index, span] : llvm::zip(cell, spans)) {
        original.push_back(span.only ? span.only : index);
        own.push_back(span.isCollapsed ? index : original.back());
      }
      body(own, original);
    });
  }

  void redirect(Access write, Value wide) {
    Builder before(write.op);
    for (auto [axis, span] : llvm::enumerate(spans))
      if (span.isCollapsed) {
        requireInside(before, before.boolean(true), write, axis, span.only);
        write.op->setOperand(1 + axis, before(0));
      }
    write.setArray(wide);
    write.asWrite().getValueMutable().assign(
        before.convert(write.asWrite().getValue(), b.getF64Type()));
  }

  ir::ForallOp forall;
  Value array;
  Builder b;
  SmallVector<Access> writes;
  SmallVector<Span> spans;
};

struct WidenAdditions : impl::WidenAdditionsBase<WidenAdditions> {
  void runOnOperation() override {
    for (ir::WriteOp write : collect<ir::WriteOp>(getOperation())) {
      auto forall = dyn_cast_or_null<ir::ForallOp>(ir::launchAround(write));
      if (forall && !isContraction(forall) && write.getAdds() &&
          Access(write).type().getElement().isF32() && mayBeLong(write, forall))
        WideCopy(forall, write.getArray()).run();
    }
  }
};

} // namespace
} // namespace hpk::compiler
