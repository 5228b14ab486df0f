// The target table: what the compiler and `sim` know about each GPU.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace hpk {

struct Target {
  enum class Vendor : uint8_t { Amd, Nvidia };

  /// As the user named it (`mi210`), and its architecture (`gfx90a`).
  std::string name, architecture;
  Vendor vendor = Vendor::Amd;
  /// False where LLVM cannot compile for the chip, which leaves source output and `sim`.
  bool hasBackEnd = true;

  int waveSize = 64;
  int maxWorkgroupThreads = 1024;
  /// The most workgroups of one launch along x, y and z, and the most threads along one of them.
  std::array<int64_t, 3> maxWorkgroups{};
  int64_t maxThreadsPerAxis = 0;
  int ldsBytesPerWorkgroup = 0;
  int computeUnits = 0;
};

/// An architecture, a device, or the path of a file that describes one. Throws an Error that
/// suggests a name or lists them all.
Target findTarget(const std::string &name);

/// Every built-in architecture, then every built-in device.
std::vector<Target> builtInTargets();

} // namespace hpk
