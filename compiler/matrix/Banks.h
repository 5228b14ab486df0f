// Layouts for the LDS, found by trying candidates against the target's bank rules.
#pragma once

#include "compiler/ir/Builder.h"
#include "runtime/target/Target.h"

namespace hpk::compiler {

/// The cycles that one instruction of a wave loses, if each lane moves the cell `cellOf(lane)`.
int64_t conflictsOf(const Target &target, int64_t cellBytes, bool written,
                    function_ref<int64_t(int64_t lane)> cellOf);

/// Rows of cells. A row may be padded, or its cells may change places by an XOR with bits of the
/// row's number. Padding keeps offsets constant; the XOR costs no room, and can suit reads and
/// writes that no one pitch does.
struct RowLayout {
  /// In cells.
  int64_t at(int64_t row, int64_t cell) const {
    return row * pitch + (cell ^ (row / rowsPerTwist % twists));
  }
  Index at(Builder &b, Index row, Index cell) const;
  std::string describe() const;

  int64_t cells, pitch, rowsPerTwist = 1, twists = 1;
};

/// One instruction's cells, as a row and a cell for each lane.
struct RowAccess {
  bool written;
  std::function<std::pair<int64_t, int64_t>(int64_t lane)> placeOf;
};

/// The smallest and plainest of the layouts with the fewest conflicts. `cells` is a power of two.
RowLayout findRowLayout(const Target &target, int64_t cells, int64_t cellBytes, int64_t maxPitch,
                        ArrayRef<RowAccess> accesses);

/// The vector at `cell` of LDS that holds its elements.
Value loadCell(Builder &b, VectorType type, Value lds, Index cell);
void storeCell(Builder &b, Value value, Value lds, Index cell);

} // namespace hpk::compiler
