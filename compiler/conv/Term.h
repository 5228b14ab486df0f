// What a sum adds up, taken apart as a product.
//
//   sum(r: 0.5 * w[r] * sum(c: i + r < N ? x[i + r, c] : 0))
//
// has the indices r and c, the factors w[r] and x[i + r, c], the scale 0.5, and a guard on x.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

struct Term {
  /// For a sum of floats directly inside a forall. What is not a product is its only factor.
  explicit Term(ir::ReduceOp sum);

  /// A test on indices that makes some factors 0 unless it has this `truth`.
  struct Guard {
    Value condition;
    bool truth;
    /// The `scf.if` or `arith.select`.
    Operation *choice;
    SmallVector<Value> factors;
  };

  ir::ForallOp forall;
  ir::ReduceOp sum;
  /// Of this sum and of those inside it. Their bounds are the same throughout the forall.
  SmallVector<Value> summed;
  /// These depend on summed indices.
  SmallVector<Value> factors;
  /// These do not.
  SmallVector<Value> scales, divisors;
  bool isNegated = false;
  SmallVector<Guard> guards;

private:
  void add(Value value);
  bool addSum(ir::ReduceOp inner);
  bool addGuarded(Operation *choice, Value ifTrue, Value ifFalse);
  void addGuard(const Guard &guard);
  bool varies(Value value) const;
};

} // namespace hpk::compiler
