// How workgroups share out a range, or the tiles of a box.
#pragma once

#include "compiler/gpu/Workgroup.h"

namespace hpk::compiler {

/// The values of begin..end, of which each of `groups` workgroups takes `stride` at a time.
struct GridAxis {
  int dimension;
  Index groups, begin, end, count;
  int64_t stride;

  /// Whether no workgroup needs a second turn.
  bool isCovered() const;
  /// Runs `body` for the value at `own` in each of this workgroup's turns.
  void forEach(Builder &b, StringRef name, Index own, function_ref<void(Index)> body) const;
};

/// The tiles of a box, numbered along x of the grid. One loop takes them all: out of a loop for
/// each axis, the vendor's compiler would hoist more addresses than there are registers.
class Tiles {
public:
  void addAxis(const Twine &name, Index begin, Index end, Index size);
  /// Works out their number on the host.
  Index count(Builder &b) const;
  /// Runs `body` with the first point of each of this workgroup's tiles.
  void forEach(Builder &b, const GridAxis &numbers, function_ref<void(ArrayRef<Value>)> body) const;

private:
  struct Axis {
    std::string name;
    Index begin, size, tiles;
  };
  SmallVector<Axis> axes;
};

} // namespace hpk::compiler
