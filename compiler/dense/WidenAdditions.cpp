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
    for (unsigned axis : llvm::seq(writes[0].rank()))
      chooseSpan(axis);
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
  /// An axis on which all writes keep to one index is copied at that index alone, if it is inside.
  void chooseSpan(unsigned axis) {
    Value index = writes[0].index(axis), extent = writes[0].extent(axis);
    bool isFixed = isInvariant(index, forall) && llvm::all_of(writes, [&](Access write) {
                     return isSameIndex(write.index(axis), index);
                   });
    fixed.push_back(isFixed ? hoist(b, index, forall) : Value());
    extents.push_back(isFixed ? b(1) : extent);
    ends.push_back(isFixed
                       ? b.select(b.createOrFold<ir::InsideOp>(fixed.back(), extent), b(1), b(0))
                       : extent);
  }

  void forEachCell(StringRef suffix, function_ref<void(ValueRange, ValueRange)> body) {
    SmallVector<Value> zeros(ends.size(), b(0));
    b.forall((forall.getLabel() + suffix).str(), zeros, ends, [&](ValueRange cell) {
      SmallVector<Value> original;
      for (auto [index, only] : llvm::zip(cell, fixed))
        original.push_back(only ? only : index);
      body(cell, original);
    });
  }

  void redirect(Access write, Value wide) {
    Builder before(write.op);
    for (auto [axis, only] : llvm::enumerate(fixed))
      if (only) {
        requireInside(before, before.boolean(true), write, axis, only);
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
  /// By axis: its one index or null, the copy's extent, and how much of that is copied.
  SmallVector<Value> fixed, extents, ends;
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
