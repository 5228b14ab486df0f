// Counts the distinct cache lines that a workgroup reads, and those that it writes.
#pragma once

#include <hpk/sim/abi.h>

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace hpk::sim {

/// An open-addressing hash set. Every global access comes here and every barrier empties it, so
/// entries carry the number of their interval and are never erased.
class CacheLines {
public:
  explicit CacheLines(int lineBytes) : lineShift(std::countr_zero(unsigned(lineBytes))) {}

  void touch(Address address, Size bytes, bool written) {
    for (Address line = address >> lineShift; line <= (address + bytes - 1) >> lineShift; ++line)
      insert(2 * line + written);
  }

  /// The bytes of the lines touched since the last call.
  uint64_t endInterval() {
    ++interval;
    return std::exchange(count, 0) << lineShift;
  }

private:
  struct Entry {
    uint64_t key = 0, interval = 0;
  };

  Entry &entryFor(uint64_t key) {
    Size at = key * 0x9e3779b97f4a7c15 >> (64 - sizeLog2);
    while (entries[at].interval == interval && entries[at].key != key)
      at = (at + 1) & ((Size(1) << sizeLog2) - 1);
    return entries[at];
  }

  void insert(uint64_t key) {
    Entry &entry = entryFor(key);
    if (entry.interval == interval)
      return;
    entry = {key, interval};
    if (++count > entries.size() / 4)
      grow();
  }

  [[gnu::noinline]] void grow() {
    std::vector<Entry> old = std::exchange(entries, std::vector<Entry>(2 * entries.size()));
    ++sizeLog2;
    for (const Entry &entry : old)
      if (entry.interval == interval)
        entryFor(entry.key) = entry;
  }

  int lineShift, sizeLog2 = 10;
  std::vector<Entry> entries = std::vector<Entry>(Size(1) << sizeLog2);
  uint64_t interval = 1, count = 0;
};

} // namespace hpk::sim
