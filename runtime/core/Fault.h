// The record in which kernels report a fault, and the messages made from it.
#pragma once

#include <hpk/call.h>

#include <atomic>
#include <string>
#include <string_view>

/// The layout is shared with <hpk/device.h>.
struct hpk_fault {
  std::atomic<int32_t> site = 0;
  int64_t first = 0, second = 0;

  bool reported() const { return site.load(std::memory_order_relaxed) != 0; }
};
static_assert(offsetof(hpk_fault, first) == 8 && offsetof(hpk_fault, second) == 16);

namespace hpk::core {

/// `message` with the values in place of {0} and {1}, and single braces for doubled ones.
std::string fillIn(std::string_view message, int64_t first, int64_t second);

/// `messages` are those of hpk_call_fault.
std::string describe(const hpk_fault &fault, const char *messages);

} // namespace hpk::core
