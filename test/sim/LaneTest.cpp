// Correct kernels give correct answers, whatever order sim runs their lanes in.
#include "test/sim/SimDevice.h"

#include "test/runtime/Environment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hpk::test {
namespace {

constexpr const char *kernels = R"(
extern "C" __global__ void number(int *to) {
  int group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int lane = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int at = group * blockDim.x * blockDim.y * blockDim.z + lane;
  to[at] += at;
}
extern "C" __global__ void __launch_bounds__(256)
arguments(double *to, bool flag, float real, uint8_t byte, int64_t wide, hpk::f16 half) {
  const double factors[] = {1, 2, 3, 4, 5};
  double local[] = {double(flag), real, double(byte), double(wide), hpk::to_f32(half)};
  to[threadIdx.x] = factors[threadIdx.x] * local[threadIdx.x];
}
template <class T> __device__ void sum_of(T *total, T value, int wave) {
  __shared__ T partial[8];
  for (int mask = wave / 2; mask > 0; mask /= 2)
    value += hpk::shuffle_xor(value, mask, wave);
  if (threadIdx.x % wave == 0) partial[threadIdx.x / wave] = value;
  __syncthreads();
  if (threadIdx.x < blockDim.x / wave) hpk::atomic_add(total, partial[threadIdx.x]);
}
extern "C" __global__ void sums(float *f, double *d, int32_t *i, int64_t *l, int wave) {
  sum_of<float>(f, threadIdx.x, wave);
  sum_of<double>(d, threadIdx.x + 0.1, wave);
  sum_of<int32_t>(i, -threadIdx.x, wave);
  sum_of<int64_t>(l, (int64_t(threadIdx.x) << 32) + 1, wave);
}
// Group g of 8 lanes doubles its values g times, and then the whole wave adds them up.
extern "C" __global__ void uneven(int *to, int wave) {
  int value = 1;
  for (int step = 0; step < threadIdx.x / 8; ++step)
    value += hpk::shuffle_xor(value, 4, 8);
  for (int mask = 1; mask < wave; mask *= 2)
    value += hpk::shuffle_xor(value, mask, wave);
  to[threadIdx.x] = value;
}
extern "C" __global__ void fresh_lds(float *to) {
  __shared__ float tile[64];
  to[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x];
  tile[threadIdx.x] = 0;
}
extern "C" __global__ void arrive(int *order, int *count) {
  order[__hip_atomic_fetch_add(count, 1, __ATOMIC_RELAXED, 0)] = blockIdx.x * blockDim.x + threadIdx.x;
}
extern "C" __global__ void race(int *to) { *to = 1 + blockIdx.x * blockDim.x + threadIdx.x; }
extern "C" __global__ void complain(hpk_fault *fault, uint8_t *seen) {
  hpk::report(fault, 1 + blockIdx.x, blockIdx.x, -int64_t(blockIdx.x));
  *seen = hpk::faulted(fault);
}
)";

struct Lanes : OnBothWaveSizes {
  /// The threads of a launch as they ran, with one host thread.
  static std::vector<int> orderUnder(const char *seed, Shape shape) {
    ScopedVariable variable("HPK_SIM_SEED", seed);
    SimDevice device(GetParam(), kernels);
    device.driver.setThreads(1);
    int *order = device.allocate<int>(shape[0] * shape[3]);
    device.run("arrive", shape, order, device.upload<int>({0}));
    return device.download(order, shape[0] * shape[3]);
  }

  SimDevice device{GetParam(), kernels};
};
HPK_RUN_ON_BOTH_WAVE_SIZES(Lanes);

TEST_P(Lanes, EachRunsOnce) {
  for (int threads : {1, 3}) {
    device.driver.setThreads(threads);
    std::vector<int> expected(6 * 10 * 15 * 7 * 5 * 3);
    int *numbers = device.upload(expected);
    std::iota(expected.begin(), expected.end(), 0);
    device.run("number", {6, 10, 15, 7, 5, 3}, numbers);
    EXPECT_EQ(device.download(numbers, expected.size()), expected);
  }
}

TEST_P(Lanes, GetArgumentsOfEverySizeAndHavePrivateArrays) {
  auto *results = device.allocate<double>(5);
  device.run("arguments", line(1, 5), results, true, 2.5F, uint8_t(200), 1L << 40,
             uint16_t(0xc000));
  EXPECT_EQ(device.download(results, 5), (std::vector<double>{1, 5, 600, 0x1p42, -10}));
}

TEST_P(Lanes, AddUpThroughShufflesLdsAndAtomics) {
  device.driver.setThreads(3);
  auto *f32 = device.upload<float>({0});
  auto *f64 = device.upload<double>({0});
  auto *i32 = device.upload<int32_t>({0});
  auto *i64 = device.upload<int64_t>({0});
  device.run("sums", line(40, 256), f32, f64, i32, i64, waveSize());
  constexpr int64_t sum = 40 * (255 * 256 / 2), count = 40 * 256;
  EXPECT_EQ(device.download(f32, 1)[0], sum);
  EXPECT_NEAR(device.download(f64, 1)[0], sum + 0.1 * count, 1e-6);
  EXPECT_EQ(device.download(i32, 1)[0], -sum);
  EXPECT_EQ(device.download(i64, 1)[0], (sum << 32) + count);
}

TEST_P(Lanes, ShuffleInGroupsThatTakeTheirOwnTime) {
  int *sums = device.allocate<int>(waveSize());
  device.run("uneven", line(1, waveSize()), sums, waveSize());
  int expected = 8 * ((1 << waveSize() / 8) - 1);
  EXPECT_EQ(device.download(sums, waveSize()), std::vector<int>(waveSize(), expected));
}

TEST_P(Lanes, FindFreshMemoryPoisoned) {
  EXPECT_TRUE(std::isnan(device.download(device.allocate<double>(3), 3)[2]));
  float *seen = device.upload(std::vector<float>(4 * 64));
  device.run("fresh_lds", line(4, 64), seen);
  for (float value : device.download(seen, 4 * 64))
    ASSERT_TRUE(std::isnan(value));
}

TEST_P(Lanes, RunInAnOrderThatOnlyTheSeedDecides) {
  for (auto [shape, unit] : {std::pair{line(97, 1), 1}, {line(1, 1024), waveSize()}}) {
    auto units = [&](const char *seed) {
      std::vector<int> order = orderUnder(seed, shape);
      for (int &thread : order)
        thread /= unit;
      return order;
    };
    EXPECT_FALSE(std::ranges::is_sorted(units("1")));
    EXPECT_EQ(units("1"), units("1"));
    EXPECT_NE(units("1"), units("2"));
  }
  EXPECT_TRUE(
      fails([] { orderUnder("1x", line(1, 1)); }, {"HPK_SIM_SEED", "`1x`"}, HPK_INVALID_ARGUMENT));
}

TEST_P(Lanes, MayRaceInGlobalMemory) {
  int *winner = device.upload<int>({0});
  device.run("race", line(100, 128), winner);
  int value = device.download(winner, 1)[0];
  EXPECT_TRUE(value >= 1 && value <= 12800) << value;
}

TEST_P(Lanes, ReportOneWholeFault) {
  auto *record = device.upload<int64_t>({0, 0, 0});
  auto *seen = device.upload<uint8_t>({0});
  device.run("complain", line(50, 64), record, seen);
  std::vector<int64_t> fields = device.download(record, 3);
  EXPECT_EQ(fields, (std::vector<int64_t>{fields[1] + 1, fields[1], -fields[1]}));
  EXPECT_EQ(device.download(seen, 1)[0], 1);
}

} // namespace
} // namespace hpk::test
