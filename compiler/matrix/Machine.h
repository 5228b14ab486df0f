// What the plans for contractions assume of a GPU, and the model of time that ranks them.
#pragma once

#include "compiler/conv/Cost.h"
#include "runtime/target/Target.h"

namespace hpk::compiler {

/// The cycles of its SIMD that a wave's vector instruction takes.
inline int64_t issueCycles(const Target &target) { return target.waveSize == 64 ? 4 : 1; }

/// The registers of a lane, if `waves` waves are to share a SIMD.
inline int64_t registersFor(const Target &target, int64_t waves) {
  return std::min<int64_t>(target.registersPerSimdLane / waves, 256);
}

/// The units that workgroups are dealt to. On RDNA each is two compute units.
inline int64_t unitsOf(const Target &target) {
  bool isPaired = target.vendor == Target::Vendor::Amd && target.waveSize == 32;
  return std::max(target.computeUnits / (isPaired ? 2 : 1), 1);
}

/// What one workgroup does in one trip of its main loop.
struct StepWork {
  int64_t waves;
  /// Of each wave.
  int64_t matrixCycles, otherInstructions;
  bool overlaps;
  /// Through the LDS, and from the second-level cache.
  int64_t ldsBytes, cacheBytes;

  /// The cycles of a unit that it takes, with enough other work there to hide all waiting.
  double cycles(const Target &target) const;
};

/// The time of a launch whose `workgroups` each take `cycles`, and that moves `bytes` of memory.
Cost secondsOfLaunch(Builder &b, const Target &target, Index workgroups, Cost cycles, Cost bytes);

} // namespace hpk::compiler
