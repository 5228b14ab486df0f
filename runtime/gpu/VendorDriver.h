// What the HIP and CUDA drivers have in common.
#pragma once

#include "runtime/support/Error.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>

namespace hpk::gpu {

inline void checkDeviceIndex(const std::string &family, int index, int count) {
  if (index >= count)
    throw Error(HPK_UNAVAILABLE, "there is no device " + family + ":" + std::to_string(index) +
                                     "; the driver finds " + std::to_string(count));
}

/// A launch's shape as the vendors take it, which must not wrap around on the way.
inline std::array<unsigned, 6> narrowShape(const int64_t *shape) {
  std::array<unsigned, 6> narrow{};
  std::transform(shape, shape + narrow.size(), narrow.begin(), [](int64_t extent) {
    if (extent < 1 || extent > std::numeric_limits<int32_t>::max())
      throw Error(HPK_DEVICE_ERROR, "cannot launch " + std::to_string(extent) +
                                        " workgroups or threads along one axis");
    return static_cast<unsigned>(extent);
  });
  return narrow;
}

} // namespace hpk::gpu
