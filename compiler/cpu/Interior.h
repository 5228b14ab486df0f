// The interior of a forall: the box in which its accesses need no boundary rule.
#pragma once

#include "compiler/analysis/Access.h"

namespace hpk::compiler {

class Interior {
public:
  /// Builds the bounds of the box at `b`, which is outside `forall`.
  Interior(Builder &b, ir::ForallOp forall);

  /// Drops the rules that the box makes needless from `copy`, a copy of the forall's body.
  void simplify(ArrayRef<Operation *> copy) const;

  /// Within the forall's own box, unless empty.
  SmallVector<Index> begins, ends;

private:
  /// An access, by its position in the body, and one of its axes.
  SmallVector<std::pair<size_t, unsigned>> settled;
};

} // namespace hpk::compiler
