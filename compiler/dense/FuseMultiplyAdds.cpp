// FuseMultiplyAdds: decide once which products round together with their sums.
//
//   %p = mulf %a, %b fastmath<contract>
//   %q = mulf %c, %d fastmath<contract>    =>    %q = mulf %c, %d
//   addf %p, %q fastmath<contract>               math.fma %a, %b, %q
//
// LLVM would decide by the uses that a product has after unrolling and CSE, so a cell's last bit
// would depend on where it lies in a tile. Here only the expression counts: a sum takes its first
// product that differs from point to point. The others are computed once, perhaps by the compiler.
//
// A product keeps its flag only for a sum that is built later: that of a reduction, whose order is
// free anyway, or that of a `+=` to the point's own cell. Contractions are left alone.
// Runs before any pass that copies a statement for a part of its points.
#include "compiler/analysis/Linear.h"
#include "compiler/dense/Products.h"

#include "compiler/Passes.h"
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/ir/Annotations.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_FUSEMULTIPLYADDS
#include "Passes.h.inc"

namespace {

/// Other additions are atomic or not by what can be proved, and an atomic one cannot fuse.
bool addsToOwnCell(ir::WriteOp write) {
  auto forall = dyn_cast_or_null<ir::ForallOp>(ir::launchAround(write));
  if (!forall || !write.getAdds() || write.getAtomic())
    return false;
  return llvm::all_of(forall.getBody()->getArguments(), [&](Value index) {
    return llvm::any_of(write.getIndices(), [&](Value subscript) {
      return linearize(subscript).terms.contains(index);
    });
  });
}

class Fuser {
public:
  void run(Operation *root) {
    root->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isContraction(op))
        return WalkResult::skip();
      if (isa<ir::ForallOp>(op))
        varying.insert_range(op->getRegion(0).getArguments());
      if (auto loop = dyn_cast<scf::ForOp>(op); loop && ir::launchAround(op))
        varying.insert_range(loop.getRegionIterArgs());
      if (op->getNumResults() > 0 && ir::launchAround(op) && varies(op))
        varying.insert_range(op->getResults());
      ops.push_back(op);
      return WalkResult::advance();
    });

    for (Operation *op : ops)
      if (isa<arith::AddFOp, arith::SubFOp>(op))
        fuseSum(op);
      else if (auto write = dyn_cast<ir::WriteOp>(op); write && addsToOwnCell(write))
        keepFusable(write.getValueMutable());
      else if (auto reduction = dyn_cast<ir::AccumulateOp>(op))
        keepFusable(reduction.getValueMutable());

    for (Operation *op : llvm::reverse(ops))
      if (auto flagged = dyn_cast<arith::ArithFastMathInterface>(op); flagged && op->use_empty())
        op->erase();
      else if (flagged)
        op->setAttr(flagged.getFastMathAttrName(),
                    arith::FastMathFlagsAttr::get(op->getContext(), arith::FastMathFlags::none));
  }

private:
  bool varies(Operation *root) const {
    auto visit = [&](Operation *op) {
      return isa<ir::ReadOp>(op) || llvm::any_of(op->getOperands(), [&](Value operand) {
               return varying.contains(operand);
             });
    };
    return holds(root, visit);
  }

  std::optional<FusableProduct> productOf(Value term) const {
    return varying.contains(term) ? FusableProduct::behind(term) : std::nullopt;
  }

  void fuseSum(Operation *sum) {
    Value lhs = sum->getOperand(0), rhs = sum->getOperand(1), fused;
    bool subtracts = isa<arith::SubFOp>(sum);
    Builder b(sum);
    if (std::optional<FusableProduct> first = productOf(lhs))
      fused = first->addedTo(b, subtracts ? b.createOrFold<arith::NegFOp>(rhs) : rhs);
    else if (std::optional<FusableProduct> second = productOf(rhs))
      fused = subtracts ? second->takenFrom(b, lhs) : second->addedTo(b, lhs);
    else
      return;
    fused.getDefiningOp()->setLoc(sum->getLoc());
    varying.insert(fused);
    sum->getResult(0).replaceAllUsesWith(fused);
  }

  /// Gives the use a product of its own, which is not among `ops`.
  void keepFusable(OpOperand &use) const {
    std::optional<FusableProduct> product = productOf(use.get());
    if (!product)
      return;
    Builder b(use.getOwner());
    Value copy = b.clone(*product->op)->getResult(0);
    use.set(product->isNegated ? arith::NegFOp::create(b, copy) : copy);
  }

  /// Each after those whose results it uses.
  SmallVector<Operation *> ops;
  /// What depends on a cell or on the point.
  DenseSet<Value> varying;
};

struct FuseMultiplyAdds : impl::FuseMultiplyAddsBase<FuseMultiplyAdds> {
  void runOnOperation() override { Fuser().run(getOperation()); }
};

} // namespace
} // namespace hpk::compiler
