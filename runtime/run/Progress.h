// Shows how far a long run has come, if standard error is a terminal.
#pragma once

#include <hpk/runtime.h>

#include <chrono>

namespace hpk::run {

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// Watches the device while it lives, and then erases its line.
class Progress {
public:
  explicit Progress(hpk_device *device);
  ~Progress();
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;

private:
  void show(int64_t done, int64_t total);

  hpk_device *device;
  Stopwatch stopwatch;
  bool shown = false;
};

} // namespace hpk::run
