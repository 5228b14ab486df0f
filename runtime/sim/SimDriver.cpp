// Fills the driver's table with a simulated GPU. docs/sim.md tells what it checks and counts.
#include "runtime/gpu/Driver.h"

#include "runtime/sim/Dispatcher.h"
#include "runtime/sim/Stream.h"

#include <cstring>
#include <list>
#include <mutex>

namespace hpk::sim {
namespace {

using gpu::Driver;

/// Each public function is the driver's entry of the same name.
class Device {
public:
  explicit Device(Target target) : target(std::move(target)) {}

  void *allocate(size_t bytes) { return memory.allocate(bytes); }
  void free(void *address) {
    runQueuedWork();
    memory.free(address);
  }

  Driver::Stream createStream() { return &streams.emplace_back(std::make_shared<Stream>()); }
  void destroyStream(Driver::Stream handle) {
    streamOf(handle)->runUntil(streamOf(handle)->end());
    streams.remove_if([&](const auto &stream) { return &stream == handle; });
  }
  void synchronizeStream(Driver::Stream stream) { streamOf(stream)->synchronize(); }

  Driver::Event createEvent() { return new Event; }
  void destroyEvent(Driver::Event event) { delete &eventOf(event); }
  void synchronizeEvent(Driver::Event event) { eventOf(event).synchronize(); }
  void record(Driver::Stream stream, Driver::Event event) {
    eventOf(event) = {streamOf(stream), streamOf(stream)->end()};
  }
  void wait(Driver::Stream stream, Driver::Event event) {
    streamOf(stream)->enqueue([asRecordedNow = eventOf(event)] { asRecordedNow.synchronize(); });
  }

  void upload(Driver::Stream stream, void *to, const void *from, size_t bytes) {
    memory.checkRange("an upload", to, bytes);
    enqueueCopy(stream, to, from, bytes);
  }
  void download(Driver::Stream stream, void *to, const void *from, size_t bytes) {
    memory.checkRange("a download", from, bytes);
    enqueueCopy(stream, to, from, bytes);
  }
  void copy(Driver::Stream stream, void *to, const void *from, size_t bytes) {
    memory.checkRange("the source of a copy", from, bytes);
    memory.checkRange("the destination of a copy", to, bytes);
    enqueueCopy(stream, to, from, bytes);
  }
  void zero(Driver::Stream stream, void *to, size_t bytes) {
    memory.checkRange("a fill", to, bytes);
    if (bytes != 0)
      streamOf(stream)->enqueue([=] { std::memset(to, 0, bytes); });
  }

  void unloadModule(Driver::Module module) {
    runQueuedWork();
    delete static_cast<Module *>(module);
  }
  Driver::Function findFunction(Driver::Module module, const char *name) {
    return &static_cast<Module *>(module)->findKernel(name);
  }
  void launch(Driver::Stream stream, Driver::Function function, const int64_t *shape,
              void *const *arguments) {
    auto held =
        std::make_shared<Launch>(target, *static_cast<Kernel *>(function), shape, arguments);
    streamOf(stream)->enqueue([this, held] { dispatcher.run(*held); });
  }

  void setThreads(int threads) { dispatcher.setThreads(threads); }
  std::vector<gpu::KernelCounters> takeCounters() { return dispatcher.takeCounters(); }

  const Target target;
  /// Held during every entry, so queued work runs one piece at a time.
  std::mutex mutex;

private:
  static std::shared_ptr<Stream> &streamOf(Driver::Stream handle) {
    return *static_cast<std::shared_ptr<Stream> *>(handle);
  }
  static Event &eventOf(Driver::Event handle) { return *static_cast<Event *>(handle); }

  static void enqueueCopy(Driver::Stream stream, void *to, const void *from, size_t bytes) {
    if (bytes != 0)
      streamOf(stream)->enqueue([=] { std::memmove(to, from, bytes); });
  }
  /// Failures stay with their streams.
  void runQueuedWork() {
    for (const auto &stream : streams)
      stream->runUntil(stream->end());
  }

  DeviceMemory memory;
  Dispatcher dispatcher{target, memory};
  /// Events share these, since they may outlive them.
  std::list<std::shared_ptr<Stream>> streams;
};

} // namespace
} // namespace hpk::sim

hpk::gpu::Driver hpk::gpu::openSim(const std::string &target) {
  using sim::Device;
  auto device = std::make_shared<Device>(findTarget(target));
  auto locked = [&]<class Result, class... Parameters>(Result (Device::*entry)(Parameters...)) {
    return [device, entry](Parameters... arguments) {
      std::lock_guard lock(device->mutex);
      return (*device.*entry)(arguments...);
    };
  };
  return {
      .description = "simulated " + device->target.name,
      .architecture = device->target.architecture,
      .freeBytes = sim::DeviceMemory::freeBytes,
      .allocate = locked(&Device::allocate),
      .free = locked(&Device::free),
      .createStream = locked(&Device::createStream),
      .destroyStream = locked(&Device::destroyStream),
      .synchronizeStream = locked(&Device::synchronizeStream),
      .createEvent = locked(&Device::createEvent),
      .destroyEvent = locked(&Device::destroyEvent),
      .synchronizeEvent = locked(&Device::synchronizeEvent),
      .record = locked(&Device::record),
      .wait = locked(&Device::wait),
      .upload = locked(&Device::upload),
      .download = locked(&Device::download),
      .copy = locked(&Device::copy),
      .zero = locked(&Device::zero),
      .loadModule = [](const std::string &source) { return new sim::Module(source); },
      .unloadModule = locked(&Device::unloadModule),
      .findFunction = locked(&Device::findFunction),
      .launch = locked(&Device::launch),
      .setThreads = locked(&Device::setThreads),
      .takeCounters = locked(&Device::takeCounters),
  };
}
