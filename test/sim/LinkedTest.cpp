// A whole .hip file, built as plain C++, runs its host code against a simulated device.
#include "test/sim/Sample.hip"

#include <gtest/gtest.h>

namespace {

struct Linked : testing::TestWithParam<const char *> {
  static constexpr int64_t n = 1001;

  void SetUp() override {
    ASSERT_EQ(hpk_device_open(GetParam(), &device), HPK_OK) << hpk_last_error();
    ASSERT_EQ(hpk_queue_create(device, &queue), HPK_OK);
    ASSERT_EQ(hpk_buffer_create(device, 4 * n, &u), HPK_OK);
    ASSERT_EQ(hpk_buffer_create(device, 4 * n, &out), HPK_OK);
    ASSERT_EQ(hpk_buffer_create(device, 8, &total), HPK_OK);
  }
  void TearDown() override {
    hpk_queue_destroy(queue);
    for (hpk_buffer *buffer : {u, out, total})
      hpk_buffer_destroy(buffer);
    hpk_device_close(device);
  }
  hpk_status run(bool complain) {
    return sample(queue, static_cast<float *>(hpk_buffer_data(out)),
                  static_cast<float *>(hpk_buffer_data(u)),
                  static_cast<double *>(hpk_buffer_data(total)), n, complain);
  }

  hpk_device *device = nullptr;
  hpk_queue *queue = nullptr;
  hpk_buffer *u = nullptr, *out = nullptr, *total = nullptr;
};
INSTANTIATE_TEST_SUITE_P(Sim, Linked, testing::Values("sim:gfx90a", "sim:gfx1100"));

TEST_P(Linked, SpreadsAnImpulse) {
  std::vector<float> impulse(n), result(n), expected(n);
  impulse[0] = 1;
  expected[n - 1] = expected[1] = 1;
  expected[0] = 2;
  double sum = 0;
  ASSERT_EQ(hpk_queue_upload(queue, u, 0, impulse.data(), 4 * n), HPK_OK);
  ASSERT_EQ(hpk_queue_upload(queue, total, 0, &sum, 8), HPK_OK);
  ASSERT_EQ(run(false), HPK_OK) << hpk_last_error();
  ASSERT_EQ(hpk_queue_download(queue, result.data(), out, 0, 4 * n), HPK_OK);
  ASSERT_EQ(hpk_queue_download(queue, &sum, total, 0, 8), HPK_OK);
  ASSERT_EQ(hpk_queue_synchronize(queue), HPK_OK);
  EXPECT_EQ(result, expected);
  EXPECT_EQ(sum, 4);
}

TEST_P(Linked, PassesOnAReportedFault) {
  EXPECT_EQ(run(true), HPK_PROGRAM_ERROR);
  EXPECT_STREQ(hpk_last_error(), "complaint about 1001 and -1001");
}

__global__ void leaveEarly() {
  if (threadIdx.x != 3)
    __syncthreads();
}

TEST_P(Linked, StillFindsADivergentBarrier) {
  hpk_call *call = hpk_call_begin(queue, 1, HPK_KERNELS_LINKED, nullptr);
  hpk::launch(call, "leaveEarly", leaveEarly, {1, 1, 1}, {64, 1, 1});
  EXPECT_EQ(hpk_call_end(call), HPK_DEVICE_ERROR);
  EXPECT_NE(std::string(hpk_last_error()).find("waits for lane 3"), std::string::npos);
}

} // namespace
