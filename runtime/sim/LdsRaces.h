// Finds lanes that share a byte of LDS between two barriers in a way that needs an order.
#pragma once

#include <hpk/sim/abi.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace hpk::sim {

/// Only a barrier orders lanes, even those of one wave: NVIDIA's do not run in step. So the answer
/// does not depend on the order in which the lanes happened to run.
///
/// One record serves 16 bytes while all their accesses are that wide. A narrower one splits it into
/// records of 4 bytes, and those likewise into single bytes, until the next barrier.
class LdsRaces {
public:
  static constexpr int nobody = -1;

  void beginLaunch(Size ldsBytes) {
    for (int level = 0; level < levels; ++level)
      uses[level].assign((ldsBytes + bytesAt(0) - 1) / bytesAt(0) * bytesAt(0) / bytesAt(level),
                         {});
    interval = 1;
  }
  void endInterval() { ++interval; }

  /// Notes the access, and returns a lane that it races with.
  [[gnu::always_inline]] int touch(int lane, Size offset, Size bytes, Access access) {
    // Most accesses are just one record.
    if (bytes == bytesAt(0) && offset % bytesAt(0) == 0 && !isSplit(useAt(0, offset)))
      return note(useAt(0, offset), lane, bit(access));
    if (bytes == bytesAt(1) && offset % bytesAt(1) == 0 && isSplit(useAt(0, offset)) &&
        !isSplit(useAt(1, offset)))
      return note(useAt(1, offset), lane, bit(access));
    return touchAny(lane, offset, offset + bytes, bit(access));
  }

private:
  /// `other` is `first` until a second lane comes.
  struct Use {
    uint32_t interval;
    unsigned first : 12, other : 12, accesses : 7, isSplit : 1;
  };

  static constexpr int levels = 3, parts = 4;
  static constexpr Size bytesAt(int level) { return 16 >> 2 * level; }
  static constexpr unsigned bit(Access access) { return 1U << unsigned(access); }
  static bool needsOrder(unsigned accesses) {
    return accesses & bit(Access::Write) ||
           (accesses & bit(Access::Read) && accesses & bit(Access::AtomicUpdate));
  }

  Use &useAt(int level, Size offset) { return uses[level][offset / bytesAt(level)]; }
  bool isSplit(const Use &use) const { return use.interval == interval && use.isSplit; }

  [[gnu::noinline]] int touchAny(int lane, Size begin, Size end, unsigned access) {
    return touchAt<0>(lane, begin, end, access);
  }

  template <int Level>
  [[gnu::always_inline]] int touchAt(int lane, Size begin, Size end, unsigned access) {
    constexpr Size size = bytesAt(Level);
    for (Size index = begin / size; index * size < end; ++index) {
      Use &use = uses[Level][index];
      if constexpr (Level + 1 < levels) {
        Size from = std::max(begin, index * size), to = std::min(end, (index + 1) * size);
        if (isSplit(use) || to - from < size) {
          if (!isSplit(use)) {
            std::fill_n(&uses[Level + 1][index * parts], parts, use);
            use = {interval, 0, 0, 0, true};
          }
          if (int other = touchAt<Level + 1>(lane, from, to, access); other != nobody)
            return other;
          continue;
        }
      }
      if (int other = note(use, lane, access); other != nobody)
        return other;
    }
    return nobody;
  }

  [[gnu::always_inline]] int note(Use &record, int lane, unsigned access) const {
    Use use = record;
    if (use.interval != interval) {
      record = {interval, unsigned(lane), unsigned(lane), access, false};
      return nobody;
    }
    if (use.first != lane)
      use.other = lane;
    use.accesses |= access;
    record = use;
    if (use.first != use.other && needsOrder(use.accesses))
      return use.first != lane ? int(use.first) : int(use.other);
    return nobody;
  }

  std::vector<Use> uses[levels];
  uint32_t interval = 1;
};

} // namespace hpk::sim
