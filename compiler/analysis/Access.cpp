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

bool setsWholeArray(Access access) {
  auto forall = dyn_cast<ir::ForallOp>(access.op->getParentOp());
  if (!forall || !access.asWrite() || access.asWrite().getAdds() ||
      forall.getBegins().size() != access.rank())
    return false;
  llvm::SmallDenseSet<Value> seen;
  for (unsigned axis = 0; axis < access.rank(); ++axis) {
    std::optional<LoopRange> range = rangeOf(access.index(axis));
    if (!range || range->loop != forall || !seen.insert(access.index(axis)).second ||
        getConstantIntValue(range->begin) != 0 || !isSameIndex(range->end, access.extent(axis)))
      return false;
  }
  return true;
}

void failOutside(Builder &b, Access access, unsigned axis, Value index) {
  b.fail("`" + access.label() + "` is " + (access.asRead() ? "read" : "written") +
             " at index {0} of axis " + Twine(axis) + ", which has {1} cells",
         {index, access.extent(axis)});
}

} // namespace hpk::compiler
