// The memory of the `cpu` device. All of it may be used from any thread.
#pragma once

#include <cstddef>

namespace hpk::core {

/// A few freed blocks up to this size are handed out again, as they are: a short kernel would take
/// longer to touch fresh pages for its scratch memory than to run. Larger blocks come as zeros.
constexpr size_t largestRecycled = 8 << 20;

/// Memory that starts on a cache line. Throws HPK_OUT_OF_MEMORY where Linux would hand out the
/// addresses and then kill the process for using them.
void *allocateHostMemory(size_t bytes);
void freeHostMemory(void *address);

size_t availableHostMemory();

} // namespace hpk::core
