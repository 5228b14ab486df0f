// Gathers the times and counts that `--report` writes.
#pragma once

#include "runtime/run/Device.h"

namespace hpk::run {

class Report {
public:
  Report(const Device &device, double compileSeconds);

  /// Counts what the device has done since it was last asked, as the loading or saving of a run.
  void addTransfers();
  /// Call after each run, with all the time that it took. Only the first run's counts are kept.
  void addRun(double seconds);

  std::string toJson() const;

private:
  /// Returns the seconds that the driver spent on compiling.
  double takeStatistics(bool keepCounts);

  const Device &device;
  double compileSeconds;
  std::optional<double> bestSeconds;
  int64_t peakBytes = 0, bytesToDevice = 0, bytesFromDevice = 0;
  /// As JSON.
  std::string kernels = "[]";
};

} // namespace hpk::run
