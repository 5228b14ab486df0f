// WidenAdditions: keep the total of a long `+=` of f32 in f64, as that of a `sum` is.
//
//   forall i, j { if c { y[i + 1] += x } }   =>   forall i, j { if c { total[i] += f64(x) } }
//                                                 forall i { if total[i] != 0 { y[i + 1] += ... } }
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

bool isOnlyAddedTo(Value array, ir::ForallOp forall) {
  return llvm::all_of(Access::under(forall), [&](Access access) {
    return access.array() != array || !access.asWrite() || access.asWrite().getAdds();
  });
}

/// The indices that choose the cell, if they alone do, and the other loops around it may be long.
std::optional<SmallVector<Value>> findChoosers(ir::WriteOp write, ir::ForallOp forall) {
  llvm::SetVector<Value> choosers;
  bool isPlain = true;
  for (Value subscript : write.getIndices())
    walkSlice(subscript, forall, [&](Value value) {
      if (Operation *op = value.getDefiningOp()) {
        isPlain &= isPure(op) && op->getNumRegions() == 0;
      } else {
        std::optional<LoopRange> range = rangeOf(value);
        isPlain &= range && isInvariant(range->begin, forall) && isInvariant(range->end, forall);
        choosers.insert(value);
      }
      return isPlain;
    });

  SmallVector<Value> begins, ends;
  for (Operation *op = write; op != forall; op = op->getParentOp())
    for (Value index : op->getBlock()->getArguments())
      if (std::optional<LoopRange> range = rangeOf(index); range && !choosers.contains(index)) {
        begins.push_back(range->begin);
        ends.push_back(range->end);
      }
  if (!isPlain || hasFewPoints(begins, ends))
    return std::nullopt;
  return SmallVector<Value>(choosers.getArrayRef());
}

void totalInF64(ir::WriteOp write, ArrayRef<Value> choosers, ir::ForallOp forall) {
  Builder b(forall);
  SmallVector<Value> begins, ends, extents;
  for (Value index : choosers) {
    begins.push_back(hoist(b, rangeOf(index)->begin, forall));
    ends.push_back(hoist(b, rangeOf(index)->end, forall));
  }
  if (choosers.empty()) {
    begins = {b(0)};
    ends = {b(1)};
  }
  auto cellAt = [&](ValueRange point) {
    SmallVector<Value> cell;
    for (auto [index, begin] : llvm::zip(point, begins))
      cell.push_back(b(index) - begin);
    return cell;
  };
  for (Value extent : cellAt(ends))
    extents.push_back(b(extent).max(0));
  Value totals = b.declareArray((write.getLabel() + "_total").str(), b.getF64Type(), extents);
  ir::ZeroOp::create(b, totals);

  // A cell that nothing reached may lie outside the array.
  b.setInsertionPointAfter(forall);
  b.forall((forall.getLabel() + "_narrow").str(), begins, ends, [&](ValueRange point) {
    Value total = b.read(totals, cellAt(point));
    b.when(b.compare(arith::CmpFPredicate::UNE, total, b.zero(total.getType())), [&] {
      IRMapping mapping;
      mapping.map(choosers, point);
      for (Value subscript : write.getIndices())
        copySlice(b, subscript, forall, mapping);
      mapping.map(write.getValue(), b.convert(total, b.getF32Type()));
      b.clone(*write, mapping);
    });
  });

  b.setInsertionPoint(write);
  b.write(totals, choosers.empty() ? begins : cellAt(choosers),
          b.convert(write.getValue(), b.getF64Type()));
  cast<ir::WriteOp>(write->getPrevNode()).setAdds(true);
  write.erase();
}

struct WidenAdditions : impl::WidenAdditionsBase<WidenAdditions> {
  void runOnOperation() override {
    for (ir::WriteOp write : collect<ir::WriteOp>(getOperation())) {
      auto forall = dyn_cast_or_null<ir::ForallOp>(ir::launchAround(write));
      if (!forall || isContraction(forall) || !write.getAdds() ||
          !Access(write).type().getElement().isF32() || !isOnlyAddedTo(write.getArray(), forall))
        continue;
      if (std::optional<SmallVector<Value>> choosers = findChoosers(write, forall))
        totalInF64(write, *choosers, forall);
    }
  }
};

} // namespace
} // namespace hpk::compiler
