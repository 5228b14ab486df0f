// Pictures of two-dimensional arrays.
#pragma once

#include "runtime/files/Array.h"

namespace hpk::files {

/// Whether the shape has two axes, neither empty nor too long for the format.
bool fitsInPng(const Shape &shape);

/// One pixel a cell, with row 0 at the top. u8 and bool are grey; the rest follow a ColourScale.
void writePng(const Array &array, const ByteSink &sink);

} // namespace hpk::files
