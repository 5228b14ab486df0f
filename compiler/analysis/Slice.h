// The ops that a value is computed by, within one statement.
#pragma once

#include "compiler/ir/Builder.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

/// Visits `root` and, once each, the values inside `scope` that it is computed from. `visit` tells
/// whether to look behind the value that it is given.
void walkSlice(Value root, Operation *scope, function_ref<bool(Value)> visit);

/// The values of that slice that are results of an `Op`.
template <typename Op>
SmallVector<Op> opsBehind(Value root, Operation *scope) {
  SmallVector<Op> found;
  walkSlice(root, scope, [&](Value value) {
    if (auto op = value.getDefiningOp<Op>())
      found.push_back(op);
    return true;
  });
  return found;
}

/// Those of `indices` that `root` depends on, as bits by position.
uint64_t dependenceOf(Value root, ArrayRef<Value> indices, Operation *scope);

/// Computes `root` again at the builder, from the values that are mapped or outside `scope`.
Value copySlice(Builder &b, Value root, Operation *scope, IRMapping &mapping);

/// Ops that are built on trial, before a statement. They go away unless they are kept.
class Trial {
public:
  explicit Trial(Operation *statement);
  ~Trial() { holder.erase(); }
  Trial(const Trial &) = delete;
  Trial &operator=(const Trial &) = delete;

  void keep();

  Builder b;

private:
  scf::IfOp holder;
};

} // namespace hpk::compiler
