// The loops that run a box of a forall's points on one CPU thread, row by row.
#pragma once

#include "compiler/cpu/Interior.h"

namespace hpk::compiler {

/// On an `scf.for`, for Vectorize: how many of its iterations to run at once.
constexpr llvm::StringLiteral lanesAttribute = "hpk.lanes";
/// With it: the loop's trips are a multiple of that, so it needs no mask.
constexpr llvm::StringLiteral wholeVectorsAttribute = "hpk.whole_vectors";

class RowLoops {
public:
  /// Builds what all boxes share at `b`, which is outside `forall`.
  RowLoops(Builder &b, ir::ForallOp forall, int vectorBits);

  /// Builds the loops wherever `b` is now.
  void build(ValueRange begins, ValueRange ends);

  int64_t lanes;

private:
  void buildAxis(size_t axis, Value inInterior);
  void buildRow(Value inInterior);
  void buildPoints(Value begin, Value end, bool inside);

  Builder &b;
  ir::ForallOp forall;
  Interior interior;
  SmallVector<Value> begins, ends, indices;
};

} // namespace hpk::compiler
