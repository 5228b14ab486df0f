// The interior of a forall: the box in which it needs no boundary rule and no test for an edge.
#pragma once

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Linear.h"

namespace hpk::compiler {

class Interior {
public:
  /// Builds the bounds of the box at `b`, which is outside `forall`.
  Interior(Builder &b, ir::ForallOp forall);

  /// Drops what the box makes needless from a copy of the forall's body.
  void simplify(const IRMapping &copies) const;

  /// Within the forall's own box, unless empty.
  SmallVector<Index> begins, ends;

private:
  bool keepInside(Builder &b, Value index, Value extent);
  void settleGuard(Builder &b, arith::CmpIOp guard);

  ir::ForallOp forall;
  /// An access, and one of its axes.
  SmallVector<std::pair<Operation *, unsigned>> settledAxes;
  SmallVector<std::pair<Value, bool>> settledTests;
  SmallVector<ir::FoldOp> settledFolds;
};

} // namespace hpk::compiler
