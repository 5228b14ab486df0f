// One launch of a kernel, held until it runs.
#include "runtime/sim/Launch.h"

#include "runtime/support/Error.h"

#include <cstring>
#include <limits>
#include <span>

namespace hpk::sim {
namespace {

/// The first use of a handle, so it also makes sure that the rest can be read.
const char *nameOf(const Kernel &kernel) {
  if (kernel.version != abiVersion)
    throw Error(HPK_INVALID_ARGUMENT,
                "sim: the kernel was built with the headers of another version; build it again");
  return kernel.name;
}

size_t slotsFor(Size bytes) {
  return (bytes + sizeof(std::max_align_t) - 1) / sizeof(std::max_align_t);
}

} // namespace

std::string toString(const Axes &axes) {
  return "(" + std::to_string(axes[0]) + ", " + std::to_string(axes[1]) + ", " +
         std::to_string(axes[2]) + ")";
}

Axes positionOf(uint64_t index, const Axes &extents) {
  uint64_t row = index / extents[0];
  return {int64_t(index % extents[0]), int64_t(row % extents[1]), int64_t(row / extents[1])};
}

Launch::Launch(const Target &target, const Kernel &kernel, const int64_t *shape,
               void *const *arguments)
    : name(nameOf(kernel)), grid{shape[0], shape[1], shape[2]},
      workgroup{shape[3], shape[4], shape[5]}, linked{kernel} {
  checkLimits(target);

  std::span sizes(kernel.argumentBytes, kernel.argumentCount);
  size_t slots = 0;
  for (Size bytes : sizes)
    slots += slotsFor(bytes);
  values.resize(slots);
  std::max_align_t *slot = values.data();
  for (Size bytes : sizes) {
    pointers.push_back(std::memcpy(slot, *arguments++, bytes));
    slot += slotsFor(bytes);
  }
}

void Launch::checkLimits(const Target &target) const {
  auto check = [&](int64_t count, const char *what, int64_t most, std::string_view owner,
                   const char *axis = "") {
    if (count >= 1 && count <= most)
      return;
    throw Error(HPK_DEVICE_ERROR, "sim: cannot launch `" + name + "`: it has " +
                                      std::to_string(count) + " " + what + axis + ", but " +
                                      std::string(owner) + " allows 1 to " + std::to_string(most));
  };

  const char *along[] = {" along x", " along y", " along z"};
  for (int axis = 0; axis < 3; ++axis) {
    check(workgroup[axis], "threads in a workgroup", target.maxWorkgroupShape[axis], target.name,
          along[axis]);
    check(grid[axis], "workgroups", target.maxWorkgroups[axis], target.name, along[axis]);
    int64_t threads = grid[axis] * workgroup[axis];
    check(threads, "threads", target.maxThreadsPerAxis, target.name, along[axis]);
    // The AMD builtins give the size of the grid in 32 bits, whatever the target.
    check(threads, "threads", std::numeric_limits<uint32_t>::max(), "sim", along[axis]);
  }
  check(grid[2], "workgroups", std::numeric_limits<int64_t>::max() / grid[0] / grid[1],
        "sim, for a grid this wide,", along[2]);

  check(laneCount(), "threads in a workgroup", target.maxWorkgroupThreads, target.name);
  if (linked.entry.maxThreads != 0)
    check(laneCount(), "threads in a workgroup", linked.entry.maxThreads, "its __launch_bounds__");
  if (Size ldsBytes = kernelFor(0).ldsBytes)
    check(int64_t(ldsBytes), "bytes of LDS", target.ldsBytesPerWorkgroup, target.name);
}

} // namespace hpk::sim
