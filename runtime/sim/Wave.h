// Sets of the lanes of one wave.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace hpk::sim {

inline constexpr int maxWaveSize = 64;

/// Bit i stands for lane i.
using LaneMask = uint64_t;

template <class T>
using PerLane = std::array<T, maxWaveSize>;

constexpr LaneMask laneBit(int lane) { return LaneMask(1) << lane; }
constexpr LaneMask firstLanes(int count) {
  return count >= maxWaveSize ? ~LaneMask(0) : laneBit(count) - 1;
}

template <class Visit>
void forEachLane(LaneMask lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(std::countr_zero(lanes));
}

} // namespace hpk::sim
