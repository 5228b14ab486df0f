// One launch of a kernel, held until it runs.
#pragma once

#include "runtime/sim/Module.h"
#include "runtime/target/Target.h"

#include <array>
#include <cstddef>

namespace hpk::sim {

using Axes = std::array<int64_t, 3>;

/// "(3, 0, 1)"
std::string toString(const Axes &axes);
/// The position of the `index`th cell of `extents`, x fastest.
Axes positionOf(uint64_t index, const Axes &extents);

class Launch {
public:
  /// Copies the arguments. Throws if the launch is over a limit of the target or the kernel.
  Launch(const Target &target, const Kernel &kernel, const int64_t *shape, void *const *arguments);
  Launch(const Launch &) = delete;
  Launch &operator=(const Launch &) = delete;

  /// Null for a kernel that is linked into the program.
  Module *module() const { return static_cast<Module *>(linked.entry.module); }
  /// As Module::copyFor.
  const KernelCopy &kernelFor(size_t thread) const {
    return module() ? module()->copyFor(linked.entry, thread) : linked;
  }
  void *const *arguments() const { return pointers.data(); }
  uint64_t workgroupCount() const { return grid[0] * grid[1] * grid[2]; }
  int laneCount() const { return int(workgroup[0] * workgroup[1] * workgroup[2]); }

  const std::string name;
  const Axes grid, workgroup;

private:
  void checkLimits(const Target &target) const;

  KernelCopy linked;
  std::vector<std::max_align_t> values;
  std::vector<void *> pointers;
};

} // namespace hpk::sim
