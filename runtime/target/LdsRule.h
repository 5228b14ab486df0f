// How the banks of the LDS serve one instruction of a wave.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace hpk {

/// Each group of lanes takes a cycle, or more if it wants several words of one bank.
struct LdsRule {
  static constexpr int wordBytes = 4, widestAccess = 16, maxBanks = 128;

  int banks = 0;
  /// The lanes that are served together, where bit i stands for lane i.
  std::vector<uint64_t> groups;

  struct Cost {
    int cycles = 0;
    /// The part of `cycles` beyond one a group.
    int conflicts = 0;
  };
  /// For `lanes` that each move `bytes` at their entry of `offsets`, in bytes. Lanes that want the
  /// same word share it, unless they must `takeTurns` as atomic updates do.
  Cost cost(std::span<const uint32_t> offsets, int bytes, uint64_t lanes = ~uint64_t(0),
            bool takeTurns = false) const;
};

/// By the words that a lane moves, less one, and by whether it writes.
using LdsRules = std::array<std::array<LdsRule, 2>, 4>;

/// The published rules of CDNA 3 and 4 for `isCdna`, and else runs of lanes that fill the banks.
LdsRules usualLdsRules(bool isCdna, int waveSize, int banks);

} // namespace hpk
