#include "compiler/analysis/Access.h"

#include "compiler/analysis/Linear.h"

namespace hpk::compiler {

std::vector<Access> Access::under(Operation *root) {
  std::vector<Access> accesses;
  root->walk([&](Operation *op) {
    if (isa<ir::ReadOp, ir::WriteOp>(op))
      accesses.emplace_back(op);
  });
  return accesses;
}

void Access::setRule(unsigned axis, ir::Rule rule) {
  SmallVector<int32_t> changed(rules());
  changed[axis] = static_cast<int32_t>(rule);
  asRead() ? asRead().setRules(changed) : asWrite().setRules(changed);
}

bool touchesArrays(Operation *root) {
  return llvm::any_of(Access::under(root),
                      [](Access access) { return !access.array().getDefiningOp<ir::TableOp>(); });
}

bool coversArray(Access access, ir::ForallOp forall) {
  llvm::SmallDenseSet<Value> seen;
  return forall.getEnds().size() == access.rank() &&
         llvm::all_of(llvm::seq(access.rank()), [&](unsigned axis) {
           std::optional<LoopRange> range = rangeOf(access.index(axis));
           return range && range->loop == forall && seen.insert(access.index(axis)).second &&
                  getConstantIntValue(range->begin) == 0 &&
                  isSameIndex(range->end, access.extent(axis));
         });
}

bool setsWholeArray(Access access) {
  auto forall = dyn_cast<ir::ForallOp>(access.op->getParentOp());
  return forall && access.asWrite() && !access.asWrite().getAdds() && coversArray(access, forall);
}

void failOutside(Builder &b, Access access, unsigned axis, Value index) {
  b.fail("`" + access.label() + "` is " + (access.asRead() ? "read" : "written") +
             " at index {0} of axis " + Twine(axis) + ", which has {1} cells",
         {index, access.extent(axis)});
}

void requireInside(Builder &b, Value isReached, Access access, unsigned axis, Value index) {
  Value inside = b.createOrFold<ir::InsideOp>(index, access.extent(axis));
  b.when(b.both(isReached, b.negate(inside)), [&] { failOutside(b, access, axis, index); });
}

} // namespace hpk::compiler
