// Wraps the runtime's handles.
#include "runtime/run/Device.h"

#include "runtime/core/Tooling.h"
#include "runtime/run/Job.h"
#include "runtime/run/Messages.h"
#include "runtime/support/Spelling.h"

#include <nlohmann/json.hpp>

namespace hpk::run {
namespace {

class DeviceArray final : public files::Array {
public:
  DeviceArray(const Device &device, files::Element element, const files::Shape &shape)
      : Array(element, shape), queue(device.queue()), onHost(device.isCpu()),
        cellBytes(bytesOf(element)) {
    require(hpk_buffer_create(device.handle(), files::cellsOf(shape) * cellBytes, &buffer));
  }
  ~DeviceArray() override { hpk_buffer_destroy(buffer); }

  void *address() const { return hpk_buffer_data(buffer); }
  std::byte *memory() const override {
    return onHost ? static_cast<std::byte *>(address()) : nullptr;
  }

  void read(int64_t first, int64_t count, void *cells) const override {
    if (onHost) {
      std::copy_n(memory() + first * cellBytes, count * cellBytes, static_cast<std::byte *>(cells));
      return;
    }
    require(hpk_queue_download(queue, cells, buffer, first * cellBytes, count * cellBytes));
    require(hpk_queue_synchronize(queue));
  }

  void write(int64_t first, int64_t count, const void *cells) override {
    if (onHost) {
      std::copy_n(static_cast<const std::byte *>(cells), count * cellBytes,
                  memory() + first * cellBytes);
      return;
    }
    require(hpk_queue_upload(queue, buffer, first * cellBytes, cells, count * cellBytes));
    require(hpk_queue_synchronize(queue));
  }

private:
  hpk_queue *queue;
  bool onHost;
  size_t cellBytes;
  hpk_buffer *buffer = nullptr;
};

hpk_device *open(const std::string &name) {
  const std::vector<std::string> kinds{"cpu", "hip", "cuda", "sim", Device::reference};
  std::string kind = name.substr(0, name.find(':'));
  if (!name.empty() && std::ranges::count(kinds, kind) == 0) {
    std::string hint = didYouMean(kind, kinds);
    throw UsageError(
        "there is no device " + quote(name) +
        (hint.empty() ? "; use cpu, hip[:N], cuda[:N], sim:TARGET or reference" : hint));
  }
  hpk_device *device = nullptr;
  const char *runtimeName = name == Device::reference ? "cpu" : name.c_str();
  hpk_status status = hpk_device_open(name.empty() ? nullptr : runtimeName, &device);
  if (status == HPK_INVALID_ARGUMENT && Device::targetFileOf(name).empty())
    throw UsageError(hpk_last_error());
  require(status);
  return device;
}

bool isGpu(const std::string &name) { return name.starts_with("hip") || name.starts_with("cuda"); }

/// A launcher may show a rank all GPUs of the machine, or fewer. The ranks take them in turn.
hpk_device *openForLocalRank(const std::string &kind) {
  auto openIfThere = [&](int number) {
    hpk_device *device = nullptr;
    std::string name = kind + ":" + std::to_string(number);
    return hpk_device_open(name.c_str(), &device) == HPK_OK ? device : nullptr;
  };
  if (hpk_device *own = openIfThere(job::localRank()))
    return own;
  int count = 1;
  for (hpk_device *next = nullptr; (next = openIfThere(count)); ++count)
    hpk_device_close(next);
  return open(kind + ":" + std::to_string(job::localRank() % count));
}

hpk_device *openShare(std::string name, int index) {
  if (index == 0 && job::localRank() == 0)
    return open(name);
  if (name.empty()) {
    hpk_device *usual = open(name);
    name = hpk_device_name(usual);
    name = name.substr(0, name.find(':'));
    hpk_device_close(usual);
  }
  size_t colon = name.find(':');
  if (!isGpu(name) || (colon != std::string::npos && index == 0))
    return open(name);
  if (index == 0)
    return openForLocalRank(name);
  int first = colon == std::string::npos ? 0 : parseCount(name.substr(colon + 1), 0);
  return open(name.substr(0, colon) + ":" + std::to_string(first + index));
}

} // namespace

std::string Device::targetFileOf(const std::string &name) {
  std::string path = name.starts_with("sim:") ? name.substr(name.find(':') + 1) : "";
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? path : "";
}

Device::Device(const Request &request, int index) {
  device.reset(openShare(request.device, index));
  fullName = request.device == reference ? reference : hpk_device_name(handle());

  if (request.threads > 0)
    require(hpk_device_set_threads(handle(), request.threads));
  hpk_device_limit_memory(handle(), request.deviceMemory);

  hpk_queue *created = nullptr;
  require(hpk_queue_create(handle(), &created));
  onlyQueue.reset(created);
}

void Device::makeDeterministic(Collisions collisions) const {
  if (collisions == Collisions::None)
    return;
  if (isCpu() || isSim())
    return require(hpk_device_set_threads(handle(), 1));
  if (collisions == Collisions::Additions)
    fail("`--deterministic` cannot be honoured on " + quote(fullName) +
         ", since the kernel adds floats to cells that other threads may add to; gather them with "
         "`sum` instead, or use `--device cpu`");
  printNote("the kernel stores to cells that its data choose, so the bits are the same in every "
            "run only if no cell is chosen twice");
}

std::unique_ptr<files::Array> Device::allocate(const std::string &name, files::Element element,
                                               const files::Shape &shape) const {
  try {
    return std::make_unique<DeviceArray>(*this, element, shape);
  } catch (const Error &error) {
    throw Error(error.status, "cannot allocate " +
                                  quote(name + ": " + nameOf(element) + files::toText(shape)) +
                                  ": " + error.what());
  }
}

void *Device::addressOf(const files::Array &array) {
  return dynamic_cast<const DeviceArray &>(array).address();
}

std::string listDevices() {
  auto row = [](std::string name, const std::string &text) {
    name.resize(std::max<size_t>(name.size() + 2, 13), ' ');
    return name + text + "\n";
  };
  nlohmann::json found = nlohmann::json::parse(hpk_tool_list_devices());
  std::string table;
  for (const nlohmann::json &device : found.at("devices")) {
    std::string name = device.at("name"), target = device.at("target");
    bool showsTarget = !target.empty() && name.find(target) == std::string::npos;
    table += row(name, device.at("description").get<std::string>() +
                           (showsTarget ? " (" + target + ")" : ""));
  }
  table += row("sim:TARGET", "a GPU simulated lane by lane on the CPU, such as sim:gfx90a");
  table += row(Device::reference, "the reference evaluator: slow, in f64, with no optimisation");
  for (const nlohmann::json &driver : found.at("unavailable"))
    table += "\n" + driver.at("driver").get<std::string>() +
             " is unavailable: " + driver.at("reason").get<std::string>() + "\n";
  return table;
}

} // namespace hpk::run
