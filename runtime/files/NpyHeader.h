// The header of a .npy file, in versions 1 to 3 of NumPy's format.
#pragma once

#include "runtime/files/Array.h"

namespace hpk::files {

struct NpyHeader {
  /// Of one number. A complex cell holds two, the real part first.
  Format format;
  bool complex = false;
  /// The byte order is not the host's.
  bool swapped = false;
  bool fortranOrder = false;
  Shape shape;
  /// Where the cells begin.
  int64_t dataOffset = 0;

  size_t cellBytes() const { return format.bytes * (complex ? 2 : 1); }
};

/// No header of an array of numbers comes near this length.
constexpr int64_t longestNpyHeader = 1 << 17;

/// Reads the header from the start of a file of `fileBytes`, and checks that its cells are all
/// there. Throws an Error that names `path`.
NpyHeader parseNpyHeader(const std::string &path, std::string_view start, int64_t fileBytes);

/// The header of a row-major array in the host's byte order.
std::string makeNpyHeader(Format format, const Shape &shape);

} // namespace hpk::files
