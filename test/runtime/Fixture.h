// An open device with a queue, and shorthands for the C interface.
#pragma once

#include "runtime/core/Tooling.h"

#include <gtest/gtest.h>
#include <hpk/call.h>

#include <string>
#include <vector>

namespace hpk::test {

using Values = std::vector<int32_t>;

inline testing::AssertionResult succeeds(hpk_status status) {
  if (status == HPK_OK)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << hpk_last_error();
}

inline testing::AssertionResult fails(hpk_status status, hpk_status expected,
                                      const std::string &fragment) {
  std::string message = status == HPK_OK ? "" : hpk_last_error();
  if (status == expected && message.find(fragment) != message.npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << message;
}

class OpenDevice : public testing::Test {
protected:
  void open(const char *name) {
    ASSERT_TRUE(succeeds(hpk_device_open(name, &device)));
    ASSERT_TRUE(succeeds(hpk_queue_create(device, &queue)));
  }

  void TearDown() override {
    hpk_queue_destroy(queue);
    for (hpk_buffer *buffer : buffers)
      hpk_buffer_destroy(buffer);
    hpk_device_close(device);
  }

  hpk_buffer *allocate(size_t bytes) {
    EXPECT_TRUE(succeeds(hpk_buffer_create(device, bytes, &buffers.emplace_back())));
    return buffers.back();
  }

  hpk_buffer *upload(const Values &values) {
    hpk_buffer *buffer = allocate(4 * values.size());
    EXPECT_TRUE(succeeds(hpk_queue_upload(queue, buffer, 0, values.data(), 4 * values.size())));
    EXPECT_TRUE(succeeds(hpk_queue_synchronize(queue)));
    return buffer;
  }

  Values download(const hpk_buffer *buffer, size_t count) {
    Values values(count);
    EXPECT_TRUE(succeeds(hpk_queue_download(queue, values.data(), buffer, 0, 4 * count)));
    EXPECT_TRUE(succeeds(hpk_queue_synchronize(queue)));
    return values;
  }

  /// Begins a call that needs no compiling.
  void begin() {
    std::string name = hpk_device_name(device);
    begin(name == "cpu"             ? HPK_KERNELS_CPU
          : name.starts_with("hip") ? HPK_KERNELS_HIP
          : name.starts_with("sim") ? HPK_KERNELS_SIM
                                    : HPK_KERNELS_CUDA);
  }
  void begin(int32_t kernels, const char *source = nullptr) {
    call = hpk_call_begin(queue, HPK_CALL_VERSION, kernels, source);
  }
  hpk_status end() { return hpk_call_end(call); }

  hpk_array *borrow(const char *name, hpk_buffer *buffer, int64_t count, bool written = true) {
    return hpk_array_borrow(call, name, 4, 1, &count, hpk_buffer_data(buffer), written);
  }
  hpk_array *create(const char *name, int64_t count) {
    return hpk_array_create(call, name, 4, 1, &count);
  }
  Values read(hpk_array *array, size_t count) {
    Values values(count, -1);
    hpk_array_read(call, array, 0, 4 * count, values.data());
    return values;
  }

  /// The first number of that name in the statistics, which are taken and so start anew.
  double takeStatistic(const std::string &key) {
    std::string text = hpk_tool_take_statistics(device), label = '"' + key + "\":";
    return std::stod(text.substr(text.find(label)).substr(label.size()));
  }

  hpk_device *device = nullptr;
  hpk_queue *queue = nullptr;
  hpk_call *call = nullptr;

private:
  std::vector<hpk_buffer *> buffers;
};

/// What must hold on every device. Each test program names the devices that it has.
class AnyDevice : public OpenDevice, public testing::WithParamInterface<const char *> {
protected:
  void SetUp() override { open(GetParam()); }
};

} // namespace hpk::test
