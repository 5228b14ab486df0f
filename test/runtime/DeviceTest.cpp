// Opening devices, and what the interface does with null handles.
#include "test/runtime/Fixture.h"

#include <thread>

namespace hpk::test {

INSTANTIATE_TEST_SUITE_P(Host, AnyDevice, testing::Values("cpu", "sim:gfx90a"));

namespace {

TEST_F(OpenDevice, KnowsItsNameAndTarget) {
  open("sim:mi210");
  EXPECT_STREQ(hpk_device_name(device), "sim:mi210");
  EXPECT_STREQ(hpk_device_target(device), "gfx90a");
}

TEST_F(OpenDevice, IsByDefaultTheFirstThatIsListed) {
  testing::internal::CaptureStderr();
  open(nullptr);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  std::string start = std::string(R"({"devices":[{"name":")") + hpk_device_name(device) + '"';
  EXPECT_TRUE(std::string(hpk_tool_list_devices()).starts_with(start)) << hpk_tool_list_devices();
}

TEST_F(OpenDevice, RefusesUnknownNames) {
  for (const char *name :
       {"", "cpu:0", "sim", "sim:", "hip:", "hip:-1", "cuda:1x", "hip:9999999999"})
    EXPECT_TRUE(fails(hpk_device_open(name, &device), HPK_INVALID_ARGUMENT, "unknown device"));
  EXPECT_TRUE(fails(hpk_device_open("cdua", &device), HPK_INVALID_ARGUMENT, "did you mean `cuda`"));
}

TEST_F(OpenDevice, RefusesCodeThatItCannotRun) {
  open("cpu");
  begin(HPK_KERNELS_SOURCE, "");
  EXPECT_TRUE(fails(end(), HPK_INVALID_ARGUMENT, "cannot run on cpu"));
  call = hpk_call_begin(queue, HPK_CALL_VERSION + 1, HPK_KERNELS_CPU, nullptr);
  EXPECT_TRUE(fails(end(), HPK_UNAVAILABLE, "needs version 2"));
}

TEST(NullHandles, AreInvalidArguments) {
  hpk_buffer *buffer = nullptr;
  hpk_queue *queue = nullptr;
  hpk_event *event = nullptr;
  for (hpk_status status :
       {hpk_device_open("cpu", nullptr), hpk_device_set_threads(nullptr, 1),
        hpk_buffer_create(nullptr, 1, &buffer), hpk_queue_create(nullptr, &queue),
        hpk_event_create(nullptr, &event), hpk_queue_upload(nullptr, nullptr, 0, "", 1),
        hpk_queue_download(nullptr, &queue, nullptr, 0, 1), hpk_queue_synchronize(nullptr),
        hpk_queue_record(nullptr, nullptr), hpk_queue_wait(nullptr, nullptr),
        hpk_event_synchronize(nullptr)})
    EXPECT_EQ(status, HPK_INVALID_ARGUMENT);
  hpk_buffer_destroy(nullptr);
  hpk_queue_destroy(nullptr);
  hpk_event_destroy(nullptr);
  hpk_device_close(nullptr);
}

TEST_F(OpenDevice, TreatsACallWithoutAQueueAsFailed) {
  begin(HPK_KERNELS_CPU);
  EXPECT_FALSE(hpk_call_ok(call));
  EXPECT_EQ(read(create("u", 1), 1), Values{0});
  EXPECT_TRUE(fails(end(), HPK_INVALID_ARGUMENT, "queue is null"));
}

TEST(LastError, BelongsToOneThread) {
  EXPECT_NE(hpk_queue_synchronize(nullptr), HPK_OK);
  std::jthread([] {
    EXPECT_STREQ(hpk_last_error(), "");
    EXPECT_NE(hpk_event_synchronize(nullptr), HPK_OK);
  }).join();
  EXPECT_STREQ(hpk_last_error(), "the argument `queue` is null");
}

} // namespace
} // namespace hpk::test
