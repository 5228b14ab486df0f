#include "compiler/conv/Respell.h"

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Linear.h"
#include "compiler/analysis/Slice.h"
#include "compiler/conv/Scatter.h"
#include "compiler/ir/Annotations.h"

namespace hpk::compiler {

void dropRepeatedChecks(func::FuncOp function) {
  DenseSet<Value> passed;
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    op.walk([&](scf::IfOp test) {
      if (test.elseBlock() || !isa<ir::FailOp>(test.thenBlock()->front()))
        return;
      if (passed.contains(test.getCondition()))
        test.erase();
      else if (test == &op)
        passed.insert(test.getCondition());
    });
}

void mergeEqualSums(ir::ForallOp forall) {
  SmallVector<ir::ReduceOp> earlier;
  forall.walk<WalkOrder::PreOrder>([&](ir::ReduceOp reduce) {
    if (reduce.getCombiner() != ir::Combiner::Sum)
      return WalkResult::advance();
    auto *same = llvm::find_if(earlier, [&](ir::ReduceOp other) {
      return other->getParentRegion()->isAncestor(reduce->getParentRegion()) &&
             OperationEquivalence::isEquivalentTo(other, reduce,
                                                  OperationEquivalence::IgnoreLocations);
    });
    if (same == earlier.end()) {
      earlier.push_back(reduce);
    } else {
      reduce.replaceAllUsesWith(same->getResult());
      reduce.erase();
    }
    return WalkResult::skip();
  });
}

/// One forall for several inside each other that have only `let`s between them, or null.
static ir::ForallOp buildOneBox(Builder &b, ir::ForallOp outermost) {
  auto isLet = [](Operation &op) { return isPure(&op) || isa<ir::ReadOp>(op); };
  SmallVector<ir::ForallOp> nest = {outermost};
  while (!nest.back().getBody()->empty()) {
    Block &body = *nest.back().getBody();
    auto inner = dyn_cast<ir::ForallOp>(body.back());
    if (!inner || !llvm::all_of(llvm::drop_end(body), isLet) ||
        !llvm::all_of(inner->getOperands(),
                      [&](Value bound) { return isInvariant(bound, outermost); }))
      break;
    nest.push_back(inner);
  }
  if (nest.size() == 1)
    return nullptr;

  SmallVector<Value> indices, begins, ends;
  for (ir::ForallOp level : nest)
    for (Value index : level.getBody()->getArguments()) {
      indices.push_back(index);
      begins.push_back(hoist(b, rangeOf(index)->begin, outermost));
      ends.push_back(hoist(b, rangeOf(index)->end, outermost));
    }
  ir::ForallOp flat = b.forall(outermost.getLabel(), begins, ends, [&](ValueRange point) {
    IRMapping mapping;
    for (auto [index, fresh] : llvm::zip(indices, point))
      mapping.map(index, named(nameOf(index), fresh));
    for (ir::ForallOp level : nest)
      for (Operation &op : *level.getBody())
        if (level == nest.back() || !isa<ir::ForallOp>(op))
          b.clone(op, mapping);
  });
  inheritAnnotations(flat, outermost);
  return flat;
}

/// Whether `pick` reads one cell for all points, and does so if there are points and terms at all.
/// Adds the indices that it is within.
static bool isUniform(ir::ReadOp pick, ir::ForallOp statement, SmallVectorImpl<Value> &indices) {
  for (Operation *op = pick; op != statement->getParentOp(); op = op->getParentOp()) {
    if (!isa<ir::ReadOp, ir::ReduceOp, ir::ForallOp>(op) ||
        !llvm::all_of(op->getOperands(), [&](Value each) { return isInvariant(each, statement); }))
      return false;
    if (op != pick)
      llvm::append_range(indices, op->getRegion(0).getArguments());
  }
  return true;
}

/// Does the read of `expert` in `w[expert[0], k, c]` before the statement, or gives null.
static ir::ForallOp buildWithPicksAhead(Builder &b, ir::ForallOp statement) {
  IRMapping ahead;
  for (Access access : Access::under(statement))
    for (unsigned axis = 0; access.op->getParentOfType<ir::ReduceOp>() && axis < access.rank();
         ++axis)
      for (ir::ReadOp pick : opsBehind<ir::ReadOp>(access.index(axis), statement)) {
        SmallVector<Value> indices;
        if (ahead.contains(pick.getValue()) || !isUniform(pick, statement, indices))
          continue;
        Value isReached = b.boolean(true);
        for (Value index : indices)
          isReached = b.both(isReached, b(hoist(b, rangeOf(index)->begin, statement)) <
                                            hoist(b, rangeOf(index)->end, statement));
        auto read = [&] {
          IRMapping mapping;
          return copySlice(b, pick, statement, mapping);
        };
        ahead.map(pick.getValue(),
                  b.choose(isReached, read, [&] { return b.zero(pick.getType()); }));
      }
  if (ahead.getValueMap().empty())
    return nullptr;
  IRMapping copied;
  auto copy = cast<ir::ForallOp>(b.clone(*statement, copied));
  for (auto [pick, value] : ahead.getValueMap()) {
    copied.lookup(pick).replaceAllUsesWith(value);
    copied.lookup(pick).getDefiningOp()->erase();
  }
  return copy;
}

ir::ForallOp buildRespelled(Builder &b, ir::ForallOp statement) {
  ir::ForallOp latest;
  for (auto *build : {buildOneBox, buildGather, buildWithPicksAhead}) {
    // One that gives up may have built checks, which hold only for its own spelling.
    Trial trial(&*b.getInsertionPoint());
    trial.b.setLoc(b.getLoc());
    ir::ForallOp next = build(trial.b, latest ? latest : statement);
    if (!next)
      continue;
    trial.keep();
    if (latest)
      latest.erase();
    latest = next;
  }
  return latest;
}

} // namespace hpk::compiler
