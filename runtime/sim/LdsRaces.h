// Finds lanes that share a byte of LDS between two barriers in a way that needs an order.
#pragma once

#include <hpk/sim/abi.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace hpk::sim {

/// Only a barrier orders lanes, even those of one wave: NVIDIA's do not run in step. So the answer
/// does not depend on the order in which the lanes happened to run.
class LdsRaces {
public:
  void beginLaunch(Size ldsBytes) {
    uses.assign(ldsBytes, {});
    interval = 1;
  }
  void endInterval() { ++interval; }

  /// Notes the access, and returns a lane that it races with.
  std::optional<int> touch(int lane, Size offset, Size bytes, Access access) {
    for (Size at = offset; at < offset + bytes; ++at) {
      Use &use = uses[at];
      if (use.interval != interval)
        use = {interval, unsigned(lane), unsigned(lane), 0};
      if (use.first != lane)
        use.other = lane;
      use.accesses |= bit(access);
      if (use.first != use.other && needsOrder(use.accesses))
        return use.first != lane ? int(use.first) : int(use.other);
    }
    return std::nullopt;
  }

private:
  /// Of one byte. `other` is `first` until a second lane comes.
  struct Use {
    uint32_t interval;
    unsigned first : 12, other : 12, accesses : 8;
  };

  static constexpr unsigned bit(Access access) { return 1u << unsigned(access); }
  static bool needsOrder(unsigned accesses) {
    return accesses & bit(Access::Write) ||
           (accesses & bit(Access::Read) && accesses & bit(Access::AtomicUpdate));
  }

  std::vector<Use> uses;
  uint32_t interval = 1;
};

} // namespace hpk::sim
