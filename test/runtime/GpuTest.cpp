// Launches and faults of the GPU back end, on `sim`.
#include "test/runtime/Fixture.h"

namespace hpk::test {
namespace {

constexpr const char *source = R"(
#include <hpk/device.h>
extern "C" __global__ void add(int32_t *to, int32_t amount, int64_t count) {
  int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    to[i] += amount;
}
extern "C" __global__ void complain(hpk_fault *fault) { hpk::report(fault, 2, -5, 1LL << 40); }
)";

class Gpu : public OpenDevice {
protected:
  void SetUp() override { open("sim:gfx90a"); }

  void add(hpk_array *array, int32_t amount, int64_t count) {
    void *data = hpk_array_data(array), *arguments[] = {&data, &amount, &count};
    const int64_t shape[] = {(count + 63) / 64, 1, 1, 64, 1, 1};
    hpk_launch_gpu(call, "add", shape, arguments);
  }

  void beginWithFault() {
    begin(HPK_KERNELS_SOURCE, source);
    hpk_fault *fault = hpk_call_fault(call, "one\0a.hpk:1:1: error: {0} and {1}\0");
    void *arguments[] = {&fault};
    const int64_t shape[] = {1, 1, 1, 64, 1, 1};
    hpk_launch_gpu(call, "complain", shape, arguments);
    EXPECT_TRUE(hpk_call_ok(call)) << "a launch must not wait";
  }

  void expectFaultAtEnd() {
    EXPECT_EQ(end(), HPK_PROGRAM_ERROR);
    EXPECT_STREQ(hpk_last_error(), "a.hpk:1:1: error: -5 and 1099511627776");
  }
};

TEST_F(Gpu, RunsKernelsFromSource) {
  hpk_buffer *buffer = upload(Values(131, 1));
  begin(HPK_KERNELS_SOURCE, source);
  hpk_array *u = borrow("u", buffer, 131);
  add(u, 10, 131);
  add(u, 100, 130);
  add(u, 1000, 0);
  EXPECT_TRUE(succeeds(end()));
  Values expected(131, 111);
  expected.back() = 11;
  EXPECT_EQ(download(buffer, 131), expected);
  EXPECT_EQ(takeStatistic("launches"), 2);
}

TEST_F(Gpu, CountsTransfers) {
  hpk_buffer *buffer = upload({1, 2, 3});
  EXPECT_EQ(takeStatistic("bytes_to_device"), 12);
  download(buffer, 2);
  EXPECT_EQ(takeStatistic("bytes_from_device"), 8);
}

TEST_F(Gpu, LoadsEachTextOnceWhereverItLies) {
  auto compiles = [&](const std::string &text) {
    begin(HPK_KERNELS_SOURCE, text.c_str());
    EXPECT_TRUE(succeeds(end()));
    return takeStatistic("compile_seconds") != 0;
  };
  std::string text = source;
  EXPECT_TRUE(compiles(text));
  EXPECT_FALSE(compiles(source));
  text.back() = ' ';
  EXPECT_TRUE(compiles(text));
}

TEST_F(Gpu, LearnsOfAFaultAtTheEndAndForgetsItAfter) {
  beginWithFault();
  expectFaultAtEnd();
  begin(HPK_KERNELS_SOURCE, source);
  hpk_call_fault(call, "one\0two\0");
  add(borrow("u", upload({1}), 1), 1, 1);
  EXPECT_TRUE(succeeds(end()));
}

TEST_F(Gpu, LearnsOfAFaultAtARead) {
  hpk_buffer *buffer = upload({7});
  beginWithFault();
  EXPECT_EQ(read(borrow("u", buffer, 1), 1), Values{0});
  expectFaultAtEnd();
}

TEST_F(Gpu, LearnsOfAFaultEarlyInALongLoop) {
  beginWithFault();
  int64_t done = 0;
  while (done < 100'000 && hpk_call_step(call, done, 0))
    ++done;
  EXPECT_LT(done, 2000);
  expectFaultAtEnd();
}

TEST_F(Gpu, PutsAQueuedFaultBeforeALaterFailure) {
  beginWithFault();
  hpk_call_fail(call, "later", 0, 0);
  expectFaultAtEnd();
}

} // namespace
} // namespace hpk::test
