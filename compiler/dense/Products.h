// Products that may round together with the sum that takes them. Their `contract` flag says so.
#pragma once

#include "compiler/ir/Builder.h"

namespace hpk::compiler {

struct FusableProduct {
  /// Looks through a negation.
  static std::optional<FusableProduct> behind(Value value);

  /// A `math.fma`, or the same for the negated product.
  Value addedTo(Builder &b, Value addend) const;
  Value takenFrom(Builder &b, Value addend) const;

  arith::MulFOp op;
  bool isNegated;
};

/// What `+=` leaves in a cell: fused if `term` is such a product, and beyond LLVM's reach if not.
Value addToCell(Builder &b, Value old, Value term);

/// The same value, but rounded as if it had been stored in such an array and read back.
Value readBack(Builder &b, Value value, ir::ArrayType array);

/// Makes `u[i] += x` into `u[i] = u[i] + x`, for an index that is inside and that nothing else adds
/// to.
void spellOutAddition(ir::WriteOp write);

} // namespace hpk::compiler
