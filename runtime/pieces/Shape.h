// How a field's axes relate to those of the grid.
#pragma once

#include "runtime/pieces/Packing.h"
#include "runtime/pieces/Rows.h"

namespace hpk::pieces {

constexpr Span everywhere{-HPK_FAR, HPK_FAR};

/// A plane is what lies at one place along the grid's first axis. A slice is what lies at one index
/// of the array's axis 0, if that is not the grid's; otherwise the whole field is slice 0.
struct Shape {
  bool hasSlices() const { return std::ranges::count(axes, 0u) == 0; }
  Span slices() const { return {0, hasSlices() ? extents[0] : 1}; }
  int64_t extentAlong(size_t axis) const { return axis < axes.size() ? extents[axes[axis]] : 1; }

  /// Those of the places that the field has.
  Box clip(Box places) const {
    for (size_t axis = 0; axis < gridAxes; ++axis)
      if (!periodic[axis])
        places[axis] = intersect(places[axis], {0, extentAlong(axis)});
    return places;
  }

  Cells cellsAt(const Box &places, Span slices) const {
    Cells cells = whole();
    if (hasSlices())
      cells[0] = slices;
    Box held = clip(places);
    for (size_t axis = 0; axis < axes.size(); ++axis)
      cells[axes[axis]] = held[axis];
    return cells;
  }
  Cells whole() const {
    Cells cells;
    for (int64_t extent : extents)
      cells.push_back({0, extent});
    return cells;
  }
  int64_t wholeBytes() const { return countOf(whole()) * elementBytes; }
  int64_t bytesAt(const Box &places, Span slices) const {
    return countOf(cellsAt(places, slices)) * elementBytes;
  }
  /// Of one plane of one slice, as far as `places` go along the other axes.
  int64_t planeBytes(const Box &places) const {
    Cells cells = cellsAt(places, {0, 1});
    cells[axes[0]] = {0, 1};
    return countOf(cells) * elementBytes;
  }

  /// That of one slice.
  packing::Layout packed(int64_t rate) const {
    std::vector<int64_t> raw = extents;
    raw[0] = 1;
    return {elementBytes, raw, axes[0], rate};
  }

  std::string name;
  int64_t elementBytes;
  std::vector<int64_t> extents;
  /// The array's axis for each of the grid's.
  std::vector<size_t> axes;
  std::array<bool, gridAxes> periodic;
};

/// `places` with other planes.
inline Box atPlanes(Box places, Span planes) {
  places[0] = planes;
  return places;
}

inline Span only(int64_t index) { return {index, index + 1}; }

} // namespace hpk::pieces
