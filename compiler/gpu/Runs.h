// Runs: neighbouring cells of a row that one thread moves in one access, of up to 16 bytes.
#pragma once

#include "compiler/gpu/Footprint.h"

namespace hpk::compiler {

/// The writes of a point to one cell, which is at the point's own x. The first always happens.
using Row = SmallVector<Access>;

/// All writes of the forall, unless one fits no row or cannot wait until the point is done.
std::optional<SmallVector<Row>> writtenRows(ir::ForallOp forall);

/// Makes the first write of each row one that sets its cell, from a read at the top of the forall.
void readOldCellsFirst(ir::ForallOp forall, ArrayRef<Row> rows);

/// The most points along x that a thread should take. 1 if runs are impossible or of no use.
int64_t longestRun(ir::ForallOp forall, ArrayRef<Footprint> footprints, ArrayRef<Row> rows);

/// Whether runs that begin at multiples of `length`, below `end`, can be single accesses.
Value isAlignedForRuns(Builder &b, Value array, int64_t length, Index end);

/// Hands `keep` the `wanted` cells of the run of `length` that begins at `first`.
void fetchRun(Builder &b, const Footprint &footprint, ArrayRef<Value> first, int64_t length,
              Reach wanted, bool isAligned, function_ref<void(Index place, Value)> keep);

/// Collects what the points of a run write to a row, and stores it.
class RunWriter {
public:
  RunWriter(Builder &b, const Row &row, int64_t length);

  /// Has the copies of the row's writes go to `cell` of the run.
  void redirect(const IRMapping &copies, Index cell) const;
  /// `point` is the run's first. `exists` tells whether the forall has that of a given cell.
  void store(ValueRange point, bool isAligned, function_ref<Value(Index cell)> exists) const;

private:
  Builder &b;
  const Row &row;
  int64_t length;
  Value run;
};

} // namespace hpk::compiler
