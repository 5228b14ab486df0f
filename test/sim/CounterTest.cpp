// sim's counters against figures worked out from the cache lines and the published bank rules.
#include "test/sim/SimDevice.h"

namespace hpk::test {
namespace {

constexpr const char *kernels = R"(
extern "C" __global__ void gather(float *to, const float *from, int stride, int shift) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  to[at] = from[at * stride + shift];
}
extern "C" __global__ void read_twice(const volatile float *from, bool barrier) {
  (void)from[threadIdx.x];
  if (barrier) __syncthreads();
  (void)from[threadIdx.x];
}
extern "C" __global__ void bump(float *cells) { cells[threadIdx.x] += 1; }
extern "C" __global__ void bump_atomically(float *cell) { hpk::atomic_add(cell, 1.0f); }

// Lane l moves element places[l] of an LDS array, unless that is negative.
template <class T> __device__ void touch(volatile T *tile, const int *places, bool write) {
  int place = places[threadIdx.x];
  if (place >= 0 && write) tile[place] = T(1);
  if (place >= 0 && !write) { T value = tile[place]; (void)value; }
}
typedef float Quad __attribute__((ext_vector_type(4)));
extern "C" __global__ void b16(const int *p, bool w) { __shared__ short t[4096]; touch(t, p, w); }
extern "C" __global__ void b32(const int *p, bool w) { __shared__ float t[4096]; touch(t, p, w); }
extern "C" __global__ void b64(const int *p, bool w) { __shared__ double t[4096]; touch(t, p, w); }
extern "C" __global__ void b128(const int *p, bool w) { __shared__ Quad t[1024]; touch(t, p, w); }
extern "C" __global__ void rows(int count) {
  __shared__ volatile float tile[8][256];
  for (int row = 0; row < count; ++row) tile[row][threadIdx.x] = 1;
}
)";

struct GlobalBytes : OnBothWaveSizes {
  SimDevice device{GetParam(), kernels};
  float *to = device.allocate<float>(1 << 16), *from = device.allocate<float>(1 << 16);
  uint64_t lineBytes = GetParam() == "gfx90a" ? 64 : 128;
};
HPK_RUN_ON_BOTH_WAVE_SIZES(GlobalBytes);

TEST_P(GlobalBytes, AreDistinctLinesOfEachWorkgroup) {
  EXPECT_EQ(device.run("gather", line(200, 256), to, from, 1, 0).globalBytes, 200 * 2048);
  EXPECT_EQ(device.run("gather", line(4, 256), to, from, 1, 1).globalBytes, 4 * (2048 + lineBytes));
  EXPECT_EQ(device.run("gather", line(4, 256), to, from, 0, 0).globalBytes, 4 * (1024 + lineBytes));
  EXPECT_EQ(device.run("gather", line(1, 1024), to, from, 64, 0).globalBytes,
            4096 + 1024 * lineBytes);
}

TEST_P(GlobalBytes, CountAgainAfterABarrier) {
  EXPECT_EQ(device.run("read_twice", line(1, 256), from, false).globalBytes, 1024);
  EXPECT_EQ(device.run("read_twice", line(1, 256), from, true).globalBytes, 2048);
}

TEST_P(GlobalBytes, CountReadsAndWritesApart) {
  EXPECT_EQ(device.run("bump", line(1, 256), to).globalBytes, 2048);
  EXPECT_EQ(device.run("bump_atomically", line(1, 256), to).globalBytes, 2 * lineBytes);
}

TEST_P(GlobalBytes, AddUpByKernelUntilTaken) {
  device.launch("bump", line(1, 256), to);
  device.launch("rows", line(1, 256), 1);
  device.launch("bump", line(1, 256), to);
  device.driver.synchronizeStream(device.stream);
  std::vector<gpu::KernelCounters> counters = device.driver.takeCounters();
  ASSERT_EQ(counters.size(), 2);
  EXPECT_EQ(counters[0].name, "bump");
  EXPECT_EQ(counters[0].globalBytes, 4096);
  EXPECT_EQ(counters[0].ldsCycles, 0);
  EXPECT_EQ(counters[1].globalBytes, 0);
  EXPECT_TRUE(device.driver.takeCounters().empty());
}

/// Cycles, and those of them that conflicts add.
using Cycles = std::pair<uint64_t, uint64_t>;
constexpr bool reading = false, writing = true;

Cycles cyclesOf(const char *target, const char *kernel, bool write,
                const std::vector<int> &places) {
  SimDevice device(target, kernels);
  auto counters = device.run(kernel, line(1, int64_t(places.size())), device.upload(places), write);
  return {counters.ldsCycles, counters.ldsConflictCycles};
}

std::vector<int> strided(int lanes, int stride) {
  std::vector<int> places(lanes);
  for (int lane = 0; lane < lanes; ++lane)
    places[lane] = lane * stride;
  return places;
}

/// Lane 0 and one other lane, on different words of the same banks.
std::vector<int> laneZeroAnd(int other) {
  std::vector<int> places(64, -1);
  places[0] = 0;
  places[other] = 64;
  return places;
}

TEST(LdsCycles, GrowWithTheStride) {
  EXPECT_EQ(cyclesOf("gfx942", "b32", reading, strided(64, 1)), Cycles(2, 0));
  EXPECT_EQ(cyclesOf("gfx942", "b32", writing, strided(64, 2)), Cycles(4, 2));
  EXPECT_EQ(cyclesOf("gfx942", "b32", reading, strided(64, 32)), Cycles(64, 62));
  EXPECT_EQ(cyclesOf("gfx942", "b32", reading, strided(64, 33)), Cycles(2, 0));
  EXPECT_EQ(cyclesOf("gfx950", "b32", reading, strided(64, 1)), Cycles(1, 0));
  EXPECT_EQ(cyclesOf("sm_80", "b32", reading, strided(32, 32)), Cycles(32, 31));
  EXPECT_EQ(cyclesOf("gfx1100", "b32", reading, strided(32, 32)), Cycles(16, 15));
}

TEST(LdsCycles, OneWordIsBroadcast) {
  EXPECT_EQ(cyclesOf("gfx942", "b32", reading, strided(64, 0)), Cycles(2, 0));
  EXPECT_EQ(cyclesOf("gfx1100", "b16", reading, strided(32, 1)), Cycles(1, 0));
}

TEST(LdsCycles, WideAccessesServeFewerLanesAtOnce) {
  EXPECT_EQ(cyclesOf("gfx942", "b64", reading, strided(64, 1)), Cycles(4, 0));
  EXPECT_EQ(cyclesOf("gfx942", "b128", reading, strided(64, 1)), Cycles(8, 0));
  EXPECT_EQ(cyclesOf("gfx950", "b64", reading, strided(64, 1)), Cycles(2, 0));
  EXPECT_EQ(cyclesOf("gfx950", "b64", writing, strided(64, 1)), Cycles(4, 0));
  EXPECT_EQ(cyclesOf("gfx950", "b128", reading, strided(64, 1)), Cycles(4, 0));
  EXPECT_EQ(cyclesOf("sm_80", "b128", reading, strided(32, 1)), Cycles(4, 0));
}

TEST(LdsCycles, OnlyLanesOfOneGroupConflict) {
  EXPECT_EQ(cyclesOf("gfx942", "b128", reading, laneZeroAnd(20)), Cycles(2, 1));
  EXPECT_EQ(cyclesOf("gfx942", "b128", reading, laneZeroAnd(4)), Cycles(2, 0));
  EXPECT_EQ(cyclesOf("gfx942", "b128", writing, laneZeroAnd(4)), Cycles(2, 1));
  EXPECT_EQ(cyclesOf("gfx950", "b128", reading, laneZeroAnd(12)), Cycles(2, 1));
  EXPECT_EQ(cyclesOf("gfx950", "b128", reading, laneZeroAnd(16)), Cycles(2, 0));
}

TEST(LdsCycles, CountEachWaveAndEachTimeRoundALoop) {
  for (const char *target : {"gfx90a", "gfx1100"}) {
    auto counters = SimDevice(target, kernels).run("rows", line(3, 256), 5);
    EXPECT_EQ(counters.ldsCycles, 3 * 5 * 256 / 32);
    EXPECT_EQ(counters.ldsConflictCycles, 0);
  }
}

} // namespace
} // namespace hpk::test
