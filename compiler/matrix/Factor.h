// How the cells of a factor get from global memory into registers.
//
// Loading has no branches, so that many loads are under way at once: a lane whose terms lie outside
// loads from the array's start, and `take` replaces what it got by zeros. Nothing is multiplied by
// 0 to that end, so NaN and Inf stay where they belong.
#pragma once

#include "compiler/matrix/MatrixUnit.h"
#include "compiler/matrix/Odometer.h"

namespace hpk::compiler {

/// Whether a value other than 0 lies beyond it. Such a factor is read by plain `hpk.read`s.
bool hasFill(const Operand &operand);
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

  /// The image and the filter for `packedTerms`. This builds the launch that packs the filter.
  static std::pair<Factor, Factor> packed(Builder &b, const Contraction &contraction,
                                          const Odometer &terms, const MatrixUnit &unit);

  /// Whether the sum's last index is the contiguous one, so that lanes should go along the terms.
  static bool runsAlong(const Operand &operand, ArrayRef<unsigned> summed);
  bool runsAlongTerms() const { return isPacked || runsAlong(operand, terms.indices); }
  /// Whether a cell could be one load, for suitable sizes.
  static bool mayBeWide(const Operand &operand, ArrayRef<unsigned> summed);
  bool mayBeWide() const { return mayBeWide(operand, terms.indices); }
  /// Whether it can be for these sizes.
  Value suitsWideLoads(Builder &b) const;
  /// If not, all its values are 0, and nothing may be loaded.
  Value hasCells(Builder &b) const;

  /// Whether a cell that would pass the last term moves back, to end there. It then repeats terms,
  /// for which the other factor must have zeros. That spares the loop all tests of terms.
  bool shiftsCells() const { return isFlat && !overhanging.empty(); }

  /// Zeros in global memory, one for each term. A row that is outside can then load those, and
  /// needs no further thought in the loop.
  struct Zeros {
    Value cells, first;
  };
  Zeros zeros;
  const Odometer &terms;

private:
  friend class Fetcher;
  bool findFlatness() const;

  const Contraction &contraction;
  const Operand &operand;
  const MatrixUnit &unit;
  SmallVector<unsigned> overhanging;
  /// Whether the terms are evenly spaced in memory, under no rule.
  bool isFlat;
  /// Whether `cells` are the packed filter's; or whether this is the image that goes with it, whose
  /// last summed index has padding.
  bool isPacked = false, isPadded = false;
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
  void loadTerms(Index first, ValueRange element);
  /// From a row's start to a term of the cell at `first`, or for a padded factor to that cell.
  Index offsetOf(Index first, Index element, Value isTerm, const Odometer::Digits &digits);
  bool isRagged() const;
  /// Whether the cursor stops at each term, rather than at each cell.
  bool countsTerms() const { return !isWide && !factor.isPadded; }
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
