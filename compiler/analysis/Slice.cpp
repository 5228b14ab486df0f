#include "compiler/analysis/Slice.h"

#include "compiler/analysis/Linear.h"

#include "mlir/Transforms/RegionUtils.h"

namespace hpk::compiler {

void walkSlice(Value root, Operation *scope, function_ref<bool(Value)> visit) {
  llvm::SetVector<Value> found;
  found.insert(root);
  for (size_t next = 0; next < found.size(); ++next) {
    Value value = found[next];
    if (isDefinedOutside(value, scope) || !visit(value) || !value.getDefiningOp())
      continue;
    value.getDefiningOp()->walk([&](Operation *op) { found.insert_range(op->getOperands()); });
  }
}

uint64_t dependenceOf(Value root, ArrayRef<Value> indices, Operation *scope) {
  uint64_t bits = 0;
  walkSlice(root, scope, [&](Value value) {
    if (const Value *index = llvm::find(indices, value); index != indices.end())
      bits |= uint64_t(1) << (index - indices.begin());
    return true;
  });
  return bits;
}

Value copySlice(Builder &b, Value root, Operation *scope, IRMapping &mapping) {
  if (mapping.contains(root) || isDefinedOutside(root, scope))
    return mapping.lookupOrDefault(root);
  Operation *op = root.getDefiningOp();
  llvm::SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  IRMapping own;
  for (Value input : inputs)
    own.map(input, copySlice(b, input, scope, mapping));
  mapping.map(op->getResults(), b.clone(*op, own)->getResults());
  for (Region &region : op->getRegions())
    region.walk([&](Operation *inner) {
      for (Value result : inner->getResults())
        if (mapping.contains(result))
          own.lookup(result).replaceAllUsesWith(mapping.lookup(result));
    });
  return mapping.lookup(root);
}

Trial::Trial(Operation *statement)
    : b(statement), holder(scf::IfOp::create(b, b.boolean(true), /*withElseRegion=*/false)) {
  b.setInsertionPointToStart(holder.thenBlock());
}

void Trial::keep() {
  Block &built = *holder.thenBlock();
  holder->getBlock()->getOperations().splice(holder->getIterator(), built.getOperations(),
                                             built.begin(), std::prev(built.end()));
}

} // namespace hpk::compiler
