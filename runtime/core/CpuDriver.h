// The CPU behind the table that GPUs fill, so that buffers, queues and arrays exist only once.
#pragma once

#include "runtime/gpu/Driver.h"

#include <atomic>

namespace hpk::core {

/// Work is done as it is queued, on `threads`, which must outlive the result. There are no modules.
gpu::Driver openCpu(const std::atomic<int> &threads);

} // namespace hpk::core
