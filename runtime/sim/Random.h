// The generator behind every order that `sim` picks.
#pragma once

#include <cstdint>

namespace hpk::sim {

/// SplitMix64. Each workgroup seeds one, which for std::mt19937 would cost more than running it.
class Random {
public:
  /// Each `stream` of a seed gives an unrelated sequence.
  Random(uint64_t seed, uint64_t stream) : state(seed) { state = next() ^ stream; }

  uint64_t next() {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  uint64_t below(uint64_t bound) { return next() % bound; }

private:
  uint64_t state;
};

} // namespace hpk::sim
