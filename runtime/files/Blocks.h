// Cuts an array into blocks, so that it can change from column-major to row-major order in little
// memory. A block is long along both the first and the last axes: then it is read from the file in
// long runs, and written to the array in long runs too.
#pragma once

#include "runtime/files/Array.h"

namespace hpk::files {

/// The cells from `origin` to `origin + extents` of an array of `shape`.
struct Block {
  Shape shape, origin, extents;

  /// The same cells of the transposed array.
  Block transposed() const;

  /// Visits the runs of cells that are consecutive in the row-major array, in order.
  void forEachRun(
      const std::function<void(int64_t inArray, int64_t inBlock, int64_t count)> &visit) const;
};

/// Covers a shape that is not empty with blocks of at most `mostCells`.
void forEachBlock(const Shape &shape, int64_t mostCells,
                  const std::function<void(const Block &)> &visit);

/// Copies a column-major array of `extents` into a row-major one.
void toRowMajor(const Shape &extents, size_t cellBytes, const std::byte *from, std::byte *to);

} // namespace hpk::files
