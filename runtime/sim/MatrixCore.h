// Carries out the matrix instructions of a wave.
#pragma once

#include "runtime/target/Target.h"

#include <hpk/sim/abi.h>

#include <memory>

namespace hpk::sim {

/// It has its own description of each layout, written as in the vendors' manuals, so a mistake in
/// the target table gives wrong answers here as it would on the chip. The target only tells which
/// instructions exist and whether they flush subnormals.
class MatrixCore {
public:
  explicit MatrixCore(const Target &target);
  ~MatrixCore();

  /// For a full wave. Returns the flops, or throws a Fault at `site` for a lane of the wave that
  /// starts at `firstLane`.
  int multiply(Multiply instruction, MatrixRegisters &registers, int firstLane, Site site);

  struct Unit;

private:
  std::string targetName;
  /// By instruction; null where the target lacks it.
  std::vector<std::unique_ptr<Unit>> units;
};

} // namespace hpk::sim
