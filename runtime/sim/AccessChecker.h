// Judges and counts each access of a lane to memory other than its own stack.
#pragma once

#include "runtime/sim/CacheLines.h"
#include "runtime/sim/DeviceMemory.h"
#include "runtime/sim/LdsBanks.h"
#include "runtime/sim/LdsRaces.h"
#include "runtime/sim/Module.h"

namespace hpk::sim {

struct MemoryAccess {
  int lane;
  Address address;
  Size bytes, alignment;
  Access kind;
  Site site;
};

class AccessChecker {
public:
  AccessChecker(const Target &target, const DeviceMemory &memory)
      : memory(memory), waveSize(target.waveSize), lineBytes(target.cacheLineBytes),
        lines(target.cacheLineBytes), banks(target) {}

  void beginLaunch(const KernelCopy &kernel);
  /// Poisons the LDS.
  void beginWorkgroup();

  /// True if the access is legal and counted already, which spares most of them the check.
  bool isFamiliar(Address address, Size bytes, Size alignment, Access kind, Site site) const {
    const Memo &memo = memos[memoIndex(site)];
    return memo.interval == interval && memo.kind == kind && address >= memo.begin &&
           address < memo.end && bytes <= memo.end - address && !(address & (alignment - 1));
  }
  /// Throws a Fault if the access may not be made.
  void check(const MemoryAccess &access);

  /// For when a wave, and when the whole workgroup, has reached a barrier or its end.
  void endWave(gpu::KernelCounters &counters) { banks.endWave(counters); }
  void endInterval(gpu::KernelCounters &counters);

private:
  /// Where an instruction went last, since the next lane nearly always goes right beside that.
  struct Memo {
    const Region *region;
    /// The part of a buffer whose cache line is counted for `kind` in `interval`.
    Address begin, end;
    uint64_t interval;
    Access kind;
  };
  static constexpr size_t memoCount = 256;
  static size_t memoIndex(Site site) { return Address(site) / 4 % memoCount; }

  const Region &findRegion(const MemoryAccess &access) const;
  void countLines(const MemoryAccess &access, Memo &memo);
  void checkLds(const MemoryAccess &access, const Region &array);

  const DeviceMemory &memory;
  int waveSize;
  Size lineBytes;
  const KernelCopy *kernel = nullptr;
  std::array<Memo, memoCount> memos{};
  uint64_t interval = 1;
  CacheLines lines;
  LdsRaces races;
  LdsBanks banks;
};

} // namespace hpk::sim
