// What the JIT library asks of the runtime library.
#include "runtime/core/Embedding.h"

#include "runtime/core/Call.h"
#include "runtime/core/Status.h"

using namespace hpk;

hpk_status hpk_tool_fail(hpk_queue *queue, hpk_status status, const char *message) {
  std::exception_ptr failure = core::failureOf([&] { throw Error(status, message); });
  return queue ? core::guarded([&] { core::concludeOn(*queue, failure); }) : core::publish(failure);
}

hpk_status hpk_tool_agree(hpk_queue *queue) {
  return core::guarded([&] { core::concludeOn(*queue, nullptr); });
}

hpk_status hpk_tool_watch_begin(hpk_device *device, hpk_tool_watch *watch) {
  return core::guarded([&] { device->kept.watch(*watch); });
}

void hpk_tool_watch_end(hpk_device *device, hpk_tool_watch *watch) { device->kept.unwatch(*watch); }

hpk_device *hpk_tool_device_of(const hpk_queue *queue) {
  return static_cast<hpk_device *>(&queue->device);
}

void hpk_tool_set_interrupter(hpk_queue *queue, hpk_status (*ask)(void *user), void *user) {
  queue->interrupter = {ask, user};
}
