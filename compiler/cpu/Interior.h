// The interior of a forall: the box in which it needs no boundary rule and no test for an edge.
#pragma once

#include "compiler/analysis/Access.h"
#include "compiler/analysis/Linear.h"

namespace hpk::compiler {

class Interior {
public:
  /// Builds the bounds of the box at `b`, which is outside `forall`.
  Interior(Builder &b, ir::ForallOp forall);

  /// Drops what the box makes needless from a copy of the forall's body. With `onlyAxis`, the copy
  /// may lie outside the box along the other axes.
  void simplify(const IRMapping &copies, std::optional<unsigned> onlyAxis = {}) const;
  bool settlesOtherThan(unsigned axis) const;

  /// Within the forall's own box, unless empty.
  SmallVector<Index> begins, ends;

private:
  /// Returns the axis of the forall whose range it narrows, if it can.
  std::optional<unsigned> keepInside(Builder &b, Value index, Value extent);
  void settleGuard(Builder &b, arith::CmpIOp guard);

  ir::ForallOp forall;
  /// An access, a test or a fold that the range of the forall's `axis` makes needless.
  struct Settled {
    Operation *op;
    unsigned axis;
    unsigned axisOfAccess = 0;
    bool answerOfTest = true;
  };
  SmallVector<Settled> settled;
};

} // namespace hpk::compiler
