// The loops that run a box of a forall's points on one CPU thread.
//
//   +------+------------+------+
//   |      | other rows |      |
//   | side +------------+ side |
//   |      |   middle   |      |
//   +------+------------+------+
//
// Each kind of place has its own copy of the body. The middle needs no boundary rule, and runs a
// few rows at once. Other rows keep the rules of the outer axes, which are the same in all lanes.
// Only the sides need masks, so they run down their columns, along which those stay the same.
#pragma once

#include "compiler/cpu/Interior.h"
#include "compiler/ir/Rows.h"

namespace hpk::compiler {

/// The axis along which a stencil comes back to the same rows, and so the one that tiles stream on.
inline size_t slowAxisOf(ir::ForallOp forall) {
  return std::max<size_t>(forall.getBegins().size(), 3) - 3;
}

class RowLoops {
public:
  /// Builds what all boxes share at `b`, which is outside `forall`.
  RowLoops(Builder &b, ir::ForallOp forall, int vectorBits);

  /// Builds the loops wherever `b` is now.
  void build(ValueRange begins, ValueRange ends);

  int64_t lanes;
  /// How many neighbours along the slow axis the middle runs at once.
  int64_t group = 1;

private:
  void buildOuterAxis(size_t axis, Value inInterior);
  void buildSlab(Value inInterior);
  void buildRows(Value inInterior);
  void buildMiddle();
  void buildOtherRow();
  void buildSides();

  void loopOver(size_t axis, Builder::Body body);
  void loopOverGroup(Builder::Body body);
  void loopOverLanes(Value begin, Value end, bool isWhole, Builder::Body body);
  Value isInterior(size_t axis, Index index);
  IRMapping cloneBody();

  Builder &b;
  ir::ForallOp forall;
  Interior interior;
  size_t slowAxis, rowAxis;
  SmallVector<Value> begins, ends, indices;
  /// The whole vectors of a row's interior, and the end of the present group.
  Value firstInner, endOfInner, endOfGroup;
};

} // namespace hpk::compiler
