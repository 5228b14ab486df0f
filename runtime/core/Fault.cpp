// Records faults, and puts them into words.
#include "runtime/core/Fault.h"

#include <cstring>

namespace hpk::core {

std::string fillIn(std::string_view message, int64_t first, int64_t second) {
  std::string text;
  while (!message.empty()) {
    if (message.starts_with("{0}") || message.starts_with("{1}")) {
      text += std::to_string(message[1] == '0' ? first : second);
      message.remove_prefix(3);
    } else {
      text += message.front();
      message.remove_prefix(message.starts_with("{{") || message.starts_with("}}") ? 2 : 1);
    }
  }
  return text;
}

std::string describe(const hpk_fault &fault, const char *messages) {
  for (int32_t site = 1; *messages; ++site, messages += std::strlen(messages) + 1)
    if (site == fault.site)
      return fillIn(messages, fault.first, fault.second);
  return "a kernel reported a fault at the unknown site " + std::to_string(fault.site);
}

} // namespace hpk::core

void hpk_fault_report(hpk_fault *fault, int32_t site, int64_t first, int64_t second) {
  int32_t none = 0;
  // The values are read only after the threads of the launch have met again.
  if (fault && !fault->reported() && fault->site.compare_exchange_strong(none, site)) {
    fault->first = first;
    fault->second = second;
  }
}
