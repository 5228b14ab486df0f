// Chooses among the variants of a kernel that was compiled for several targets.
#include "runtime/core/Device.h"

#include <hpk/call.h>

#include <algorithm>
#include <string_view>

int32_t hpk_call_choose(hpk_queue *queue, const char *architectures) {
  if (!queue)
    return 0;
  std::string_view own = queue->driver.architecture, rest = architectures;
  int32_t chosen = 0;
  ptrdiff_t nearest = -1;
  for (int32_t index = 0; !rest.empty(); ++index) {
    std::string_view name = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    if (name == own)
      return index;
    if (ptrdiff_t common = std::ranges::mismatch(name, own).in1 - name.begin();
        name != "cpu" && common > nearest) {
      chosen = index;
      nearest = common;
    }
  }
  return chosen;
}
