// The layout of arrays that no caller sees.
//
// Rows begin on a cache line, and both rows and planes lie an odd number of lines apart. Otherwise
// the neighbours that a stencil reads compete for a few sets of the cache whenever an extent is a
// multiple of a large power of two.
#pragma once

#include "compiler/analysis/Access.h"

#include "llvm/ADT/MapVector.h"

namespace hpk::compiler {

constexpr int64_t cacheLineBytes = 64;

/// The least odd multiple of `unit` that holds `cells`.
inline Index roundUpToOdd(Index cells, int64_t unit) {
  return (cells.ceilDiv(unit) / 2 * 2 + 1) * unit;
}

class Padding {
public:
  /// Shorter rows stay as they are.
  static constexpr int64_t fewestLines = 20;

  /// Pads nothing.
  Padding() = default;
  /// Pads the arrays that are only touched cell by cell, and share memory only with their like.
  explicit Padding(Operation *root);

  /// The cells that memory holds along an axis of the access.
  Value storedExtent(Access access, unsigned axis) const;
  /// Makes room for the padding. The arrays' own extents are lost, so no access may be left.
  void enlargeArrays();

private:
  llvm::MapVector<Value, SmallVector<Value>> storedExtents;
};

} // namespace hpk::compiler
