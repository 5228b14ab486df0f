// Launches and memory on the CPU.
#include "runtime/support/Files.h"
#include "runtime/support/HostLimits.h"
#include "test/runtime/Fixture.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <set>
#include <sys/mman.h>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

namespace hpk::test {
namespace {

constexpr size_t gibibyte = size_t{1} << 30;

class Cpu : public OpenDevice {
protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    open("cpu");
  }

  template <typename Body>
  void launch(const char *name, int64_t tiles, Body body) {
    void *arguments[] = {&body};
    auto kernel = [](void *const *values, int64_t tile) { (*static_cast<Body *>(*values))(tile); };
    hpk_launch_cpu(call, name, kernel, tiles, arguments);
  }

  bool runsEachTileOnce(int threads, int tiles) {
    std::vector<std::atomic<int>> runs(tiles);
    bool accepted = hpk_device_set_threads(device, threads) == HPK_OK;
    begin();
    launch("count", tiles, [&](int64_t tile) { ++runs.at(tile); });
    return end() == HPK_OK && accepted && std::count(runs.begin(), runs.end(), 1) == tiles;
  }

  static void leaveAddressSpace(size_t bytes) {
    rlim_t limit = std::stoull(readFile("/proc/self/statm")) * getpagesize() + bytes;
    rlimit both{limit, limit};
    setrlimit(RLIMIT_AS, &both);
  }
};

TEST_F(Cpu, RunsEachTileOnce) {
  for (int threads : {0, 1, 3, INT_MAX})
    for (int tiles : {0, 1, 2, 1001})
      EXPECT_TRUE(runsEachTileOnce(threads, tiles)) << threads << " threads, " << tiles << " tiles";
  EXPECT_TRUE(fails(hpk_device_set_threads(device, -1), HPK_INVALID_ARGUMENT, "-1 threads"));
}

TEST_F(Cpu, MakesDoWithTheThreadsThatCanStart) {
  EXPECT_EXIT((leaveAddressSpace(100 << 20), _exit(runsEachTileOnce(64, 1000) ? 0 : 1)),
              testing::ExitedWithCode(0), "");
}

TEST_F(Cpu, ReportsAFailureWhileTheProcessExits) {
  void (*failToOpen)() = [] {
    hpk_device *none = nullptr;
    if (hpk_device_open("abacus", &none) != HPK_OK)
      std::fputs(hpk_last_error(), stderr);
  };
  EXPECT_EXIT((failToOpen(), std::atexit(failToOpen), std::exit(0)), testing::ExitedWithCode(0),
              "abacus.*abacus");
}

TEST_F(Cpu, LetsATileWaitForTheOneBefore) {
  ASSERT_TRUE(succeeds(hpk_device_set_threads(device, 3)));
  std::atomic<int64_t> finished = 0;
  begin();
  launch("chain", 100, [&](int64_t tile) {
    while (finished != tile)
      std::this_thread::yield();
    ++finished;
  });
  EXPECT_TRUE(succeeds(end()));
  EXPECT_EQ(finished, 100);
}

TEST_F(Cpu, StopsAtTheFirstFault) {
  ASSERT_TRUE(succeeds(hpk_device_set_threads(device, 1)));
  begin();
  hpk_fault *fault = hpk_call_fault(call, "first\0a.hpk:3:4: error: index {0} of {1}\0");
  int runs = 0;
  auto body = [&](int64_t tile) {
    if (++runs < 3)
      return;
    hpk_fault_report(fault, 2, tile, int64_t{1} << 40);
    hpk_fault_report(fault, 1, 0, 0);
  };
  launch("gather", 10, body);
  EXPECT_FALSE(hpk_call_ok(call));
  launch("gather", 10, body);
  hpk_call_fail(call, "later", 0, 0);
  EXPECT_EQ(end(), HPK_PROGRAM_ERROR);
  EXPECT_STREQ(hpk_last_error(), "a.hpk:3:4: error: index 2 of 1099511627776");
  EXPECT_EQ(runs, 3);
}

TEST_F(Cpu, CountsLaunchesByName) {
  std::string sameName = "step";
  begin();
  for (const char *name : {"step", sameName.c_str(), "step"})
    launch(name, 1, [](int64_t) {});
  launch("step", 0, [](int64_t) {});
  EXPECT_TRUE(succeeds(end()));
  EXPECT_EQ(takeStatistic("launches"), 3);
}

TEST_F(Cpu, ReportsTheProgressOfALongLoop) {
  std::pair<int64_t, int64_t> seen{-1, -1};
  auto report = [](void *user, int64_t done, int64_t total) {
    *static_cast<decltype(seen) *>(user) = {done, total};
  };
  hpk_tool_watch_progress(device, report, &seen);
  begin();
  int64_t done = 0;
  for (; hpk_call_step(call, done, 1000) && seen.first < 0 && done < 1000; ++done)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_TRUE(succeeds(end()));
  EXPECT_EQ(seen, std::pair(done, int64_t{1000}));
}

TEST_F(Cpu, StaggersLargeBuffersByCacheLines) {
  std::set<uintptr_t> offsetsInPage;
  for (int count = 0; count < 8; ++count) {
    auto address = reinterpret_cast<uintptr_t>(hpk_buffer_data(allocate(2 << 20)));
    EXPECT_EQ(address % 64, 0U);
    offsetsInPage.insert(address % 4096);
  }
  EXPECT_EQ(offsetsInPage.size(), 8U);
}

TEST_F(Cpu, ZeroesAFreshArrayWithoutTouchingIt) {
  auto residentPages = [] {
    std::string pages = readFile("/proc/self/statm");
    return std::stoll(pages.substr(pages.find(' ')));
  };
  int64_t before = residentPages();
  begin();
  hpk_array *u = create("u", 64 << 20);
  hpk_array_zero(call, u);
  EXPECT_LT((residentPages() - before) * getpagesize(), 64 << 20);
  EXPECT_TRUE(succeeds(end()));
}

TEST_F(Cpu, ZeroesAFreshArrayThatWasWritten) {
  begin();
  hpk_array *u = create("u", 1 << 20);
  *static_cast<int32_t *>(hpk_array_data(u)) = 5;
  hpk_array_zero(call, u);
  EXPECT_EQ(read(u, 1), Values{0});
  EXPECT_TRUE(succeeds(end()));
}

TEST_F(Cpu, CopiesAtOffsetsPast4GiB) {
  if (residentHeadroom() < 6 * gibibyte)
    GTEST_SKIP() << "needs 6 GiB of free memory, of which it touches little";
  hpk_buffer *buffer = allocate(5 * gibibyte);
  std::string in = "12345", out = ".....";
  for (size_t index = 0; index < 5; ++index)
    EXPECT_TRUE(succeeds(hpk_queue_upload(queue, buffer, index * gibibyte, &in[index], 1)));
  for (size_t index = 0; index < 5; ++index)
    EXPECT_TRUE(succeeds(hpk_queue_download(queue, &out[index], buffer, index * gibibyte, 1)));
  EXPECT_TRUE(succeeds(hpk_queue_synchronize(queue)));
  EXPECT_EQ(out, in);
}

TEST_F(Cpu, ReadsTheLastCellOf1295Cubed) {
  constexpr int64_t extents[] = {1295, 1295, 1295}, cells = 2'171'747'375, bytes = 8'686'989'500;
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    GTEST_SKIP() << "cannot reserve the addresses";
  static_cast<float *>(memory)[cells - 1] = 2.5;
  float last = 0;
  begin();
  hpk_array_read(call, hpk_array_borrow(call, "u", 4, 3, extents, memory, 0), bytes - 4, 4, &last);
  EXPECT_TRUE(succeeds(end()));
  EXPECT_EQ(last, 2.5);
  munmap(memory, bytes);
}

TEST_F(Cpu, CountsMemoryThatIsPromisedButUntouched) {
  size_t most = residentHeadroom() / 3 * 2;
  allocate(most);
  hpk_buffer *second = nullptr;
  EXPECT_TRUE(fails(hpk_buffer_create(device, most, &second), HPK_OUT_OF_MEMORY, "are free"));
  hpk_buffer_destroy(second);
}

TEST_F(Cpu, ReportsALimitOnAddressSpace) {
  auto exceedLimit = [&] {
    leaveAddressSpace(90 << 20);
    begin();
    create("u", 100'000'000);
    hpk_status status = end();
    fputs(hpk_last_error(), stderr);
    _exit(status);
  };
  EXPECT_EXIT(exceedLimit(), testing::ExitedWithCode(HPK_OUT_OF_MEMORY),
              "`u` needs 400000000 bytes, but [0-9]{8} are free");
}

} // namespace
} // namespace hpk::test
