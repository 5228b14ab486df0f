// LowerSparse: turn matrices into arrays, and their ops into kernels over rows.
//
//                                          host.kernel "lower_count" {...}
//   hpk.csr.lower %a into %l       =>      three kernels of a scan, and a read of its total
//                                          hpk.request "hpk_slot_resize"(%l_values, %bytes)
//                                          host.kernel "lower_fill" {...}
//
// A matrix becomes three slots and a few variables of the host. An op builds its result in slots of
// its own and then moves them over, so a result may be an operand too.
// Runs beside the lowering of contractions, when no pass is left that would change a kernel's
// shape.
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Uses.h"
#include "compiler/ir/Sparse.h"
#include "compiler/ir/Wave.h"
#include "compiler/sparse/Hoist.h"
#include "compiler/sparse/Solver.h"
#include "compiler/sparse/Steps.h"
#include "runtime/target/Target.h"

#include "compiler/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_LOWERSPARSE
#include "Passes.h.inc"

namespace sparse {
namespace {

/// Whether the first thing that happens to a matrix is that it gets new contents.
bool isFilledFirst(Value matrix) {
  Operation *first = firstUseIn(*matrix.getParentBlock(), matrix);
  return !first || (isSparseWork(first) && !hasEffect<MemoryEffects::Read>(first, matrix));
}

class Lowering {
public:
  explicit Lowering(const Site &site) : site(site), b(site.b), clock(b, "revisions", b(0)) {}

  void lower(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<csr::DeclareOp, csr::BorrowOp, csr::GiveOp, csr::ClearOp, csr::CopyOp, csr::SwapOp,
              csr::TransposeOp, csr::LowerOp, csr::UpperOp, csr::AddOp, csr::SubtractOp,
              csr::MultiplyOp, csr::ScaleOp, csr::CountOp, csr::NormOp, csr::DiagonalOp,
              csr::SpreadOp, csr::ApplyOp, csr::SolveOp, csr::SplitOp, csr::SweepOp, csr::GrowOp,
              csr::CheckOp, csr::LargestOp>([&](auto known) { build(known); });
  }

private:
  using Sign = Sum::Sign;

  const Matrix &of(Value matrix) const { return *matrices.at(matrix); }

  template <typename Op>
  const Matrix &define(Op op) {
    Value matrix = op.getMatrix();
    StringRef name = nameOf(matrix).empty() ? "matrix" : nameOf(matrix);
    Index rows = b(op.getRows()), columns = b(op.getColumns());
    b.when(b.either(rows.min(columns) < 0, rows.max(columns) >= INT32_MAX), [&] {
      b.fail("`" + name +
                 "` would have {0} rows and {1} columns, but a sparse matrix has from 0 "
                 "to 2147483646 of each",
             {rows, columns});
    });
    Type element = cast<ir::CsrType>(matrix.getType()).getElement();
    return *(matrices[matrix] = std::make_unique<Matrix>(b, clock, name, element, rows, columns));
  }

  const Solver &solverOf(Value matrix) {
    std::unique_ptr<Solver> &solver = solvers[matrix];
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfter(of(matrix).declaration);
    if (!solver)
      solver = std::make_unique<Solver>(site, of(matrix));
    return *solver;
  }

  Factors factorsOf(ValueRange factors) const {
    return {of(factors[0]), factors.size() == 2 ? &of(factors[1]) : nullptr};
  }

  template <typename Op>
  Sum residualOf(Op op) const {
    Sum sum{{{&of(op.getMatrix()), Sign::Plus}}};
    if (!op.getProduct().empty()) {
      sum.left = &of(op.getProduct()[0]);
      sum.right = &of(op.getProduct()[1]);
      sum.productSign = Sign::Minus;
    }
    return sum;
  }

  template <typename Op>
  void storeSum(Op op, Sign sign) {
    store(site, of(op.getTo()), {{{&of(op.getLhs()), Sign::Plus}, {&of(op.getRhs()), sign}}});
  }

  void build(csr::DeclareOp op) {
    const Matrix &matrix = define(op);
    if (!isFilledFirst(op))
      clear(matrix);
  }
  void build(csr::BorrowOp op) { borrow(site, define(op), op.getArgument()); }
  void build(csr::GiveOp op) { give(site, of(op.getMatrix()), op.getArgument(), op.getReplaces()); }
  void build(csr::ClearOp op) { clear(of(op.getTo())); }
  void build(csr::CopyOp op) { copy(site, of(op.getTo()), of(op.getFrom())); }
  void build(csr::SwapOp op) {
    const Matrix &first = of(op.getFirst()), &second = of(op.getSecond());
    Matrix held = first.blank();
    held.take(first);
    first.take(second);
    second.take(held);
  }

  void build(csr::TransposeOp op) { transpose(site, of(op.getTo()), of(op.getFrom())); }
  void build(csr::LowerOp op) { copyTriangle(site, of(op.getTo()), of(op.getFrom()), false); }
  void build(csr::UpperOp op) { copyTriangle(site, of(op.getTo()), of(op.getFrom()), true); }
  void build(csr::AddOp op) { storeSum(op, Sign::Plus); }
  void build(csr::SubtractOp op) { storeSum(op, Sign::Minus); }
  void build(csr::MultiplyOp op) {
    store(site, of(op.getTo()), {.left = &of(op.getLhs()), .right = &of(op.getRhs())});
  }
  void build(csr::ScaleOp op) { copy(site, of(op.getTo()), of(op.getFrom()), op.getFactor()); }
  void build(csr::CountOp op) { op.replaceAllUsesWith(Value(*of(op.getMatrix()).entries)); }
  void build(csr::NormOp op) { op.replaceAllUsesWith(norm(site, residualOf(op))); }

  void build(csr::DiagonalOp op) {
    extractDiagonal(site, Cells::of(b, op.getY()), of(op.getMatrix()));
  }
  void build(csr::SpreadOp op) { spreadDiagonal(site, of(op.getTo()), Cells::of(b, op.getX())); }
  void build(csr::ApplyOp op) {
    Cells y = Cells::of(b, op.getY()), x = Cells::of(b, op.getX());
    solverOf(op.getMatrix()).apply(y, x);
  }
  void build(csr::SolveOp op) {
    Cells y = Cells::of(b, op.getY()), x = Cells::of(b, op.getX());
    solverOf(op.getMatrix()).solve(y, x, b(op.getSweeps()));
  }

  void build(csr::SplitOp op) { split(site, factorsOf(op.getFactors()), of(op.getMatrix())); }
  void build(csr::SweepOp op) {
    sweep(site, factorsOf(op.getFactors()), of(op.getMatrix()), {b, op.getSmallest()});
  }
  void build(csr::GrowOp op) { grow(site, factorsOf(op.getFactors()), residualOf(op)); }
  void build(csr::CheckOp op) { of(op.getFactor()).requireSound(); }
  void build(csr::LargestOp op) {
    keepLargest(site, of(op.getTo()), of(op.getFrom()), b(op.getCount()));
  }

  const Site &site;
  Builder &b;
  Variable<Index> clock;
  DenseMap<Value, std::unique_ptr<Matrix>> matrices;
  DenseMap<Value, std::unique_ptr<Solver>> solvers;
};

} // namespace
} // namespace sparse

namespace {

struct LowerSparse : impl::LowerSparseBase<LowerSparse> {
  using Base::Base;

  void runOnOperation() override {
    sparse::hoistInvariantMatrices(getOperation());
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isSparseWork(op) && !isa<ir::RequestOp>(op))
        ops.push_back(op);
    });
    if (ops.empty())
      return;
    Builder b(&ops.front()->getParentOfType<func::FuncOp>().front().front());
    std::optional<Target> gpu = target.empty() ? std::nullopt : std::optional(findTarget(target));
    sparse::Site site{b, gpu ? gpu->waveSize : 0, teams, tieBuckets, gpu ? &*gpu : nullptr};
    sparse::Lowering lowering(site);
    for (Operation *op : ops) {
      b.setInsertionPoint(op);
      b.setLoc(Builder(op).getLoc());
      lowering.lower(op);
    }
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }
};

} // namespace
} // namespace hpk::compiler
