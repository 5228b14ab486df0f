// The cells of a time tile, in the registers and the LDS of one workgroup.
#pragma once

#include "compiler/gpu/TimeTile.h"

#include "mlir/IR/IRMapping.h"

namespace hpk::compiler {

/// One of a thread's cells.
struct Cell {
  Value number;
  /// In the tile, and in the arrays.
  SmallVector<Value> position, index;
};

StringRef gridAxisName(unsigned axis, unsigned rank);

class HeldTile {
public:
  /// Allocates, at the top of the kernel. `extents` are those of the whole grid.
  HeldTile(Builder &b, const Step &step, const TimeTile &shape, ArrayRef<Value> extents);

  /// Takes up the tile whose core begins at `corner`.
  void load(ArrayRef<Value> corner);
  /// Writes the core of each of the step's results to the array that `next` has for it.
  void store(const DenseMap<Value, Value> &next);
  /// Puts the fields that the statement shares in LDS, between two barriers.
  void publish(const Statement &statement);

  /// The index of the tile's first cell, before it wraps.
  Index start(unsigned axis) { return b(origin[axis]) - shape.halos[axis].below; }
  void forEachCell(function_ref<void(const Cell &)> body);
  Value isInside(Value index, Value extent) { return b.createOrFold<ir::InsideOp>(index, extent); }
  /// True for each cell of a box of `sizes` in exactly one tile and thread.
  Value owns(const Cell &cell, ValueRange sizes);

  Value own(const Field &field, const Cell &cell) { return b.load(registers[&field], cell.number); }
  void setOwn(const Field &field, const Cell &cell, Value value) {
    b.store(value, registers[&field], cell.number);
  }
  Value zero(const Field &field) { return b.zero(field.type().getValueType()); }

  Value loadLds(const Field &field, ArrayRef<Value> position);
  void storeLds(const Field &field, ArrayRef<Value> position, Value value);
  void addToLds(const Field &field, ArrayRef<Value> position, Value value);

  /// Copies `ops` of a statement to the builder, where `replace` stands in for each access to a
  /// field. It gets the touch of the copy, and returns what a read gives.
  void cloneWithTouches(const Statement &statement, llvm::iterator_range<Block::iterator> ops,
                        IRMapping &copies, function_ref<Value(const Touch &)> replace);

  Builder &b;
  const Step &step;
  const TimeTile &shape;
  const unsigned rank;
  /// For each axis: the extent of the grid, and the first cell of the tile's core.
  SmallVector<Value> extents, origin;
  /// The kernel's copies of the scalars that depend on the step.
  IRMapping scalars;

private:
  Cell cellAt(Index number);
  Value isInside(ValueRange indices, ValueRange sizes);
  SmallVector<Value> inArray(const Field &field, const Cell &cell);
  SmallVector<Value> inLds(const Field &field, ArrayRef<Value> position);
  Value forLds(const Field &field, Value value);
  void foldEdges(const Field &field, ArrayRef<Statement::Edge> edges);

  SmallVector<Value> threadIds;
  DenseMap<const Field *, Value> registers, lds;
};

} // namespace hpk::compiler
