// A simulated device with one stream, for tests that run small kernels on it.
#pragma once

#include "runtime/gpu/Driver.h"
#include "test/sim/Fails.h"

#include <gtest/gtest.h>

#include <array>

namespace hpk::test {

/// Workgroups along x, y and z, then threads along x, y and z.
using Shape = std::array<int64_t, 6>;

inline Shape line(int64_t workgroups, int64_t threads) { return {workgroups, 1, 1, threads, 1, 1}; }

class SimDevice {
public:
  /// `kernels` follows the include of the device header, and starts with a newline.
  SimDevice(const std::string &target, const std::string &kernels)
      : driver(gpu::openSim(target)),
        module(driver.loadModule("#include <hpk/device.h>" + kernels)),
        stream(driver.createStream()) {}
  ~SimDevice() {
    driver.destroyStream(stream);
    driver.unloadModule(module);
  }
  SimDevice(const SimDevice &) = delete;
  SimDevice &operator=(const SimDevice &) = delete;

  template <class T>
  T *allocate(size_t count) {
    return static_cast<T *>(driver.allocate(count * sizeof(T)));
  }
  template <class T>
  T *upload(const std::vector<T> &values) {
    T *buffer = allocate<T>(values.size());
    driver.upload(stream, buffer, values.data(), values.size() * sizeof(T));
    driver.synchronizeStream(stream);
    return buffer;
  }
  template <class T>
  std::vector<T> download(const T *buffer, size_t count) {
    std::vector<T> values(count);
    driver.download(stream, values.data(), buffer, count * sizeof(T));
    driver.synchronizeStream(stream);
    return values;
  }

  /// The arguments must have the types of the kernel's parameters.
  template <class... Arguments>
  void launch(const char *kernel, Shape shape, Arguments... arguments) {
    void *pointers[] = {&arguments..., nullptr};
    driver.launch(stream, driver.findFunction(module, kernel), shape.data(), pointers);
  }
  /// Launches, waits, and returns the counts.
  template <class... Arguments>
  gpu::KernelCounters run(const char *kernel, Shape shape, Arguments... arguments) {
    launch(kernel, shape, arguments...);
    driver.synchronizeStream(stream);
    return driver.takeCounters().back();
  }

  gpu::Driver driver;
  gpu::Driver::Module module;
  gpu::Driver::Stream stream;
};

/// Runs a test with waves of 64 lanes and of 32.
struct OnBothWaveSizes : testing::TestWithParam<std::string> {
  static int waveSize() { return GetParam() == "gfx90a" ? 64 : 32; }
};
#define HPK_RUN_ON_BOTH_WAVE_SIZES(Suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(Sim, Suite, testing::Values("gfx90a", "gfx1100"),                       \
                           [](const auto &test) { return test.param; })

} // namespace hpk::test
