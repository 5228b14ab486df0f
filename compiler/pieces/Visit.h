// What the runtime says of the piece at hand, and the other calls of <hpk/pieces.h>.
#pragma once

#include "compiler/pieces/Grid.h"

namespace hpk::compiler::pieces {

Value request(Builder &b, StringRef callee, ValueRange arguments, Type result = {});
/// One of the `HPK_VISIT_` numbers.
Index askVisit(Builder &b, const Twine &name, int32_t what, int64_t which = 0);

/// Whether `op` is the loop over a sweep's tasks, in which the runtime itself looks for failures.
bool isTaskLoop(Operation *op);

struct Interval {
  Value begin, end;
};

class Visit {
public:
  Visit(Builder &b, const Grid &grid);

  struct Axis {
    Interval window, own, wanted;
  };
  SmallVector<Axis, 3> axes;
  /// For the sliced fields.
  DenseMap<Value, Interval> slices;

  /// How many cells a window holds along an axis of the grid, of an array that has `extent`.
  Index cellsAlong(Builder &b, unsigned axis, Value extent) const;
  SmallVector<Value> extentsOf(Builder &b, Value field) const;
  void askSlices(Builder &b, Value field, int64_t number);
  /// The window that the runtime knows by `number`.
  Value obtain(Builder &b, Value field, int64_t number) const;

private:
  const Grid &grid;
};

} // namespace hpk::compiler::pieces
