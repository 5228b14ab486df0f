// Chooses how the values of an array are shown as colours.
#pragma once

#include "runtime/files/Array.h"

#include <array>

namespace hpk::files {

using Colour = std::array<uint8_t, 3>;

/// Signed data runs from blue through white, at 0, to red. Other data runs from dark violet to
/// yellow. A few extreme cells saturate rather than wash out the rest. NaN is magenta.
class ColourScale {
public:
  explicit ColourScale(const Array &array);

  Colour colourOf(Number value) const;

private:
  std::span<const Colour> stops;
  Number low = 0, high = 0;
};

} // namespace hpk::files
