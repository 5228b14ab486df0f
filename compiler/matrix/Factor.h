// How the cells of a factor get from global memory into registers.
//
// Loading has no branches, so that many loads are under way at once: a lane whose terms lie outside
// loads from the array's start, and `take` replaces what it got by zeros. Nothing is multiplied by
// 0 to that end, so NaN and Inf stay where they belong.
#pragma once

#include "compiler/matrix/MatrixUnit.h"
#include "compiler/matrix/Odometer.h"

namespace hpk::compiler {

/// The narrowest type that holds all values of both factors.
Type factorType(const Contraction &contraction);

/// For notes.
std::string describeLoads(const MatrixUnit &unit, bool isWide);

/// What the host works out about a factor, for a sum over the indices of `terms`.
class Factor {
public:
  /// The builder is on the host, as for all of this class. Only Winograd's tiles have `overhanging`
  /// indices. There NaN may spread within a tile, so terms beyond the sum need not be zeros.
  Factor(Builder &b, const Contraction &contraction, const Operand &operand, const Odometer &terms,
         const MatrixUnit &unit, ArrayRef<unsigned> overhanging = {});

  /// Whether the sum's last index is the contiguous one, so that lanes should go along the terms.
  static bool runsAlong(const Operand &operand, ArrayRef<unsigned> summed);
  /// Whether a cell could be one load, for suitable sizes.
  static bool mayBeWide(const Operand &operand, ArrayRef<unsigned> summed);
  bool mayBeWide() const { return mayBeWide(operand, terms.indices); }
  /// Whether it can be for these sizes.
  Value suitsWideLoads(Builder &b) const;
  /// If not, all its values are 0, and nothing may be loaded.
  Value hasCells(Builder &b) const;

  /// Zeros in global memory, one for each term. A row that is outside can then load those, and
  /// needs no further thought in the loop.
  struct Zeros {
    Value cells, first;
  };
  Zeros zeros;

private:
  friend class Fetcher;
  bool findFlatness() const;

  const Contraction &contraction;
  const Operand &operand;
  const Odometer &terms;
  const MatrixUnit &unit;
  SmallVector<unsigned> overhanging;
  /// Whether the terms are evenly spaced in memory, under no rule.
  bool isFlat;
  Value cells;
  /// By place in `terms`.
  SmallVector<Value> strides;
};

/// A thread's cells at one place in each step of the sum, in one or more rows.
class Fetcher {
public:
  /// The thread's terms are those from `first + own` on, and then `depth` further at each step.
  Fetcher(Builder &b, const Factor &factor, bool isWide, Index first, Index own, int64_t depth);

  /// `point` has all indices but the summed ones. The row is all zeros unless it `exists`.
  void addRow(SmallVector<Value> point, Value exists);
  /// Starts the loads of the step that begins at term `first`. Each step follows the one before.
  void load(Index first);
  /// The cell that was loaded last, as the unit's `cellType`.
  Value take(size_t row);

private:
  struct Row {
    SmallVector<Value> point;
    Value exists, cells, start;
    /// In registers: what was loaded, and whether it counts, unless `exists` tells that.
    Value loaded, counts;
  };
  void loadTerms(Index term, ValueRange element);
  bool isRagged() const;
  void advance(const Odometer::Digits &amount);
  Odometer::Digits current();

  Builder &b;
  const Factor &factor;
  bool isWide;
  Index own;
  int64_t depth;
  std::string name;
  SmallVector<Row> rows;
  /// Variables for the summed indices, unless the factor is flat; and what a step adds to them.
  SmallVector<Value> cursor;
  Odometer::Digits stride;
};

} // namespace hpk::compiler
