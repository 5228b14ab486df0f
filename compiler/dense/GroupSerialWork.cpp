// GroupSerialWork: run sequential work on arrays as one kernel of one thread.
//
//   scf.for %i = ... {                       hpk.serial "a" {
//     %x = hpk.read %a[%i - 1]         =>      scf.for %i = ... { ... }
//     hpk.write %a[%i], %x                   }
//   }
//
// The host cannot write device memory cell by cell, and a launch for each cell would take for ever.
// Scalars enter the kernel as arguments, and leave it through arrays of one cell.
// Runs early, while reductions can still stay sequential.
#include "compiler/analysis/Access.h"
#include "compiler/analysis/Contents.h"
#include "compiler/analysis/Linear.h"

#include "compiler/Passes.h"

#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {
#define GEN_PASS_DEF_GROUPSERIALWORK
#include "Passes.h.inc"

namespace {

/// Counts those of the reductions inside it too.
bool hasFewTerms(ir::ReduceOp reduce) {
  return !holds(reduce, [&](Operation *op) {
    SmallVector<Value> begins, ends;
    for (auto each = dyn_cast<ir::ReduceOp>(op); each && reduce->isAncestor(each);
         each = each->getParentOfType<ir::ReduceOp>()) {
      llvm::append_range(begins, each.getBegins());
      llvm::append_range(ends, each.getEnds());
    }
    return !hasFewPoints(begins, ends);
  });
}

bool deservesLaunch(ir::ReduceOp reduce, Operation *statement) {
  // One row at a time inside a loop, as in a triangular solve, is too little for a launch each.
  bool isRow = reduce.getBegins().size() == 1 && !(isInvariant(reduce.getBegins()[0], statement) &&
                                                   isInvariant(reduce.getEnds()[0], statement));
  return !isRow && !hasFewTerms(reduce);
}

/// Steps around a long sweep stay with the host, which can report progress and be interrupted.
bool repeatsSweep(Operation *statement) {
  constexpr int64_t shortSweep = 63;
  auto counted = dyn_cast<scf::ForOp>(statement);
  if (statement->getParentOfType<LoopLikeOpInterface>() ||
      !(counted ? counted.getInductionVar().use_empty() : isa<scf::WhileOp>(statement)))
    return false;
  return holds(statement, [&](Operation *op) {
    auto sweep = dyn_cast<scf::ForOp>(op);
    return sweep && op != statement && touchesArrays(op) &&
           !hasFewPoints(sweep.getLowerBound(), sweep.getUpperBound(), shortSweep);
  });
}

bool fitsOneThread(Operation *statement) {
  return !statement->hasTrait<OpTrait::IsTerminator>() && !repeatsSweep(statement) &&
         !holds(statement, [&](Operation *op) {
           auto reduce = dyn_cast<ir::ReduceOp>(op);
           return reduce ? deservesLaunch(reduce, statement)
                         : isSparseWork(op) ||
                               isa<ir::ForallOp, ir::DeclareOp, ir::BindOp, ir::ZeroOp, ir::SwapOp>(
                                   op);
         });
}

/// A lone read does not: the host fetches its cell.
bool needsDevice(Operation *statement) {
  return holds(statement, [](Operation *op) {
    return isa<ir::WriteOp>(op) ||
           (isa<scf::ForOp, scf::WhileOp, ir::ReduceOp>(op) && touchesArrays(op));
  });
}

/// Carries `value` from the end of `serial` to the host.
Value exportValue(ir::SerialOp serial, Value value, StringRef name) {
  Builder b(serial);
  Value first = b(0);
  Value cell = b.declareArray((name.empty() ? "result" : name).str() + "_cell", value.getType(),
                              Value(b(1)));
  b.setInsertionPointToEnd(serial.getBody());
  b.write(cell, first, value);
  b.setInsertionPointAfter(serial);
  return b.read(cell, first);
}

/// Gives the kernel its own copy of each variable of the host that it uses.
void localizeVariables(ir::SerialOp serial) {
  llvm::SetVector<Value> variables, changed;
  serial.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (isa<MemRefType>(operand.getType()) && isDefinedOutside(operand, serial)) {
        variables.insert(operand);
        if (isa<memref::StoreOp>(op))
          changed.insert(operand);
      }
  });
  for (Value variable : variables) {
    Builder b(serial);
    Value initial = b.load(variable);
    b.setInsertionPointToStart(serial.getBody());
    Value local = b.variable(nameOf(variable), initial);
    variable.replaceUsesWithIf(local,
                               [&](OpOperand &use) { return serial->isAncestor(use.getOwner()); });
    if (!changed.contains(variable))
      continue;
    b.setInsertionPointToEnd(serial.getBody());
    Value last = exportValue(serial, b.load(local), nameOf(variable));
    b.setInsertionPointAfterValue(last);
    b.store(last, variable);
  }
}

void group(ArrayRef<Operation *> statements) {
  std::string label = statements.front()->getParentOfType<func::FuncOp>().getName().str();
  Builder b(statements.back());
  b.setInsertionPointAfter(statements.back());
  auto serial = ir::SerialOp::create(b, label + "_serial");
  Block &body = serial.getRegion().emplaceBlock();
  for (Operation *statement : statements) {
    // Later statements may need these as extents or in proofs, so they stay with the host.
    bool stays = isa<memref::AllocaOp>(statement) ||
                 (isPure(statement) && statement->getNumRegions() == 0 &&
                  llvm::none_of(statement->getOperands(),
                                [&](Value operand) { return operand.getParentBlock() == &body; }));
    if (!stays)
      statement->moveBefore(&body, body.end());
  }

  auto isLater = [&](OpOperand &use) { return !serial->isAncestor(use.getOwner()); };
  for (Operation *statement : statements)
    for (Value result : statement->getResults())
      if (statement->getBlock() == &body && llvm::any_of(result.getUses(), isLater))
        result.replaceUsesWithIf(named(nameOf(result), exportValue(serial, result, nameOf(result))),
                                 isLater);
  localizeVariables(serial);
}

void groupIn(Block &block) {
  SmallVector<Operation *> run;
  auto finishRun = [&] {
    ArrayRef<Operation *> statements = ArrayRef(run).drop_until(touchesArrays);
    while (!statements.empty() && !needsDevice(statements.back()))
      statements = statements.drop_back();
    if (!statements.empty())
      group(statements);
    run.clear();
  };
  for (Operation *statement : llvm::to_vector(llvm::make_pointer_range(block))) {
    if (fitsOneThread(statement)) {
      run.push_back(statement);
      continue;
    }
    finishRun();
    if (!isa<ir::ForallOp, ir::ReduceOp>(statement))
      for (Region &region : statement->getRegions())
        llvm::for_each(region, groupIn);
  }
}

struct GroupSerialWork : impl::GroupSerialWorkBase<GroupSerialWork> {
  void runOnOperation() override { groupIn(host::hostFunction(getOperation()).front()); }
};

} // namespace
} // namespace hpk::compiler
