#include "compiler/dense/Mapping.h"

#include "compiler/ir/Annotations.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

Launch::Launch(ir::ForallOp forall, bool single) : forall(forall), single(single), b(forall) {
  forall.walk([&](ir::AccumulateOp op) {
    if (llvm::any_of(reductions, [&](auto &known) { return known.variable == op.getVariable(); }))
      return;
    // A total in f32 stops growing once it is 2^24 times its terms.
    Type type = op.getValue().getType();
    bool widens = type.isF32() && op.getCombiner() == ir::Combiner::Sum;
    reductions.push_back({op.getVariable(), op.getCombiner(), widens ? b.getF64Type() : type});
  });
}

void Launch::cloneBody(ValueRange indices) {
  IRMapping mapping;
  mapping.map(forall.getBody()->getArguments(), indices);
  for (Operation &op : *forall.getBody())
    b.clone(op, mapping);
}

void Launch::build(ArrayRef<Index> grid, ArrayRef<int64_t> workgroup, function_ref<void()> body,
                   Finish finish) {
  Index count = grid[0] * grid[1] * grid[2];
  for (Reduction &reduction : reductions)
    reduction.totals =
        b.declareArray(nameOf(reduction.variable).str() + "_parts", reduction.type, Value(count));

  auto kernel = host::KernelOp::create(b, forall.getLabel(), SmallVector<Value>(grid), workgroup);
  inheritAnnotations(kernel, forall);
  b.fill(kernel.getRegion(), 0, [&](ValueRange) {
    SmallVector<Value> locals;
    for (const Reduction &reduction : reductions) {
      Value local =
          b.variable(nameOf(reduction.variable), b.identity(reduction.combiner, reduction.type));
      locals.push_back(local);
      forall.walk([&](ir::AccumulateOp op) {
        if (op.getVariable() == reduction.variable)
          op->setOperands({local, Builder(op).convert(op.getValue(), reduction.type)});
      });
    }
    body();
    for (auto [reduction, local] : llvm::zip(reductions, locals))
      finish(reduction.combiner, b.load(local), [&, totals = reduction.totals](Value total) {
        Index cell = b(0);
        for (int axis : {2, 1, 0})
          if (grid[axis].constant() != 1)
            cell = cell * grid[axis] +
                   gpu::BlockIdOp::create(b, static_cast<gpu::Dimension>(axis)).getResult();
        b.write(totals, Value(cell), total);
      });
  });
  if (reduces())
    joinTotals(count);
  forall.erase();
}

void Launch::joinTotals(Index count) {
  SmallVector<Value> totals;
  if (count.constant() == 1) {
    for (const Reduction &reduction : reductions)
      totals.push_back(b.read(reduction.totals, Value(b(0))));
  } else {
    SmallVector<Value> joined = llvm::map_to_vector(reductions, [&](const Reduction &reduction) {
      return b.variable(nameOf(reduction.variable).str() + "_all",
                        b.identity(reduction.combiner, reduction.type));
    });
    auto accumulate = [&](ValueRange part) {
      named("part", part[0]);
      for (auto [reduction, variable] : llvm::zip(reductions, joined))
        ir::AccumulateOp::create(b, reduction.combiner, variable, b.read(reduction.totals, part));
    };
    sequel = b.forall(forall.getLabel().str() + "_join", Value(b(0)), Value(count), accumulate);
    totals = llvm::map_to_vector(joined, [&](Value variable) { return b.load(variable); });
  }
  for (auto [reduction, total] : llvm::zip(reductions, totals)) {
    Value before = b.load(reduction.variable);
    Value after = b.combine(reduction.combiner, b.convert(before, reduction.type), total);
    b.store(b.convert(after, before.getType()), reduction.variable);
  }
}

void mapLaunches(ModuleOp module, function_ref<void(Launch &)> map) {
  SmallVector<ir::ForallOp> foralls;
  module.walk([&](Operation *op) {
    if (auto forall = dyn_cast<ir::ForallOp>(op))
      foralls.push_back(forall);
    if (auto serial = dyn_cast<ir::SerialOp>(op)) {
      Builder b(serial);
      auto kernel = host::KernelOp::create(b, serial.getLabel(), SmallVector<Value>(3, b(1)),
                                           ArrayRef<int64_t>{1, 1, 1});
      kernel.getRegion().takeBody(serial.getRegion());
      inheritAnnotations(kernel, serial);
      serial.erase();
    }
  });
  for (ir::ForallOp forall : foralls) {
    Launch launch(forall, /*single=*/false);
    map(launch);
    if (launch.sequel) {
      Launch sequel(launch.sequel, /*single=*/true);
      map(sequel);
    }
  }
}

void expandAccumulations(Operation *root) {
  root->walk([](ir::AccumulateOp op) {
    Builder b(op);
    b.store(b.combine(op.getCombiner(), b.load(op.getVariable()), op.getValue()), op.getVariable());
    op.erase();
  });
}

} // namespace hpk::compiler
