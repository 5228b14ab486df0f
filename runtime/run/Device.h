// An open device of the runtime, and arrays in its memory.
#pragma once

#include "runtime/files/Array.h"
#include "runtime/run/Collisions.h"
#include "runtime/run/Request.h"

#include <hpk/runtime.h>

namespace hpk::run {

class Device {
public:
  /// Opens the device that `request` names, with its limits. `reference` is the memory of `cpu`.
  /// `index` tells which of its `--devices` this is.
  explicit Device(const Request &request, int index = 0);
  /// Stands for a device that another has opened. It has no queue.
  explicit Device(hpk_device *opened)
      : device(opened, [](hpk_device *) {}), fullName(hpk_device_name(opened)) {}

  const std::string &name() const { return fullName; }
  /// `cpu`, or an architecture.
  std::string target() const { return hpk_device_target(handle()); }
  bool isCpu() const { return target() == "cpu"; }
  bool isSim() const { return fullName.starts_with("sim:"); }
  bool isReference() const { return fullName == reference; }

  hpk_device *handle() const { return device.get(); }
  hpk_queue *queue() const { return onlyQueue.get(); }

  /// Keeps such collisions from showing, or throws if this device cannot.
  void makeDeterministic(Collisions collisions) const;

  /// An array of undefined contents. `name` is for the message if there is too little memory.
  std::unique_ptr<files::Array> allocate(const std::string &name, files::Element element,
                                         const files::Shape &shape) const;
  /// What a kernel takes for an array that `allocate` made.
  static void *addressOf(const files::Array &array);

  /// The file that a name such as `sim:gpu.json` refers to, if it exists; else empty.
  static std::string targetFileOf(const std::string &name);

  static constexpr const char *reference = "reference";

private:
  std::unique_ptr<hpk_device, void (*)(hpk_device *)> device{nullptr, hpk_device_close};
  std::unique_ptr<hpk_queue, void (*)(hpk_queue *)> onlyQueue{nullptr, hpk_queue_destroy};
  std::string fullName;
};

/// A table of this machine's devices, and why the others are missing.
std::string listDevices();

} // namespace hpk::run
