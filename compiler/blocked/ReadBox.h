// Whether all the reads of a factor over a box of points are inside its array.
#pragma once

#include "compiler/blocked/Lowering.h"

namespace hpk::compiler {

class ReadBox {
public:
  /// The box spans the whole sum.
  ReadBox(const Lowering &lowering, const Operand &factor);
  /// And `count` values of each of `some` indices.
  void widen(ArrayRef<unsigned> some, Index count);

  /// For the box whose first corner is `point`. Axes without a boundary rule are taken on trust.
  Value staysInside(Point point) const;

private:
  const Lowering &lowering;
  const Operand &factor;
  /// For each axis, the least and the greatest distance from the corner's subscript.
  SmallVector<std::pair<Index, Index>> distances;
};

} // namespace hpk::compiler
