// The memory of one kernel's arguments: each array once, on the device.
#pragma once

#include "runtime/run/Binding.h"
#include "runtime/run/Device.h"

namespace hpk::run {

class Arguments {
public:
  /// Allocates the arrays of a complete binding, and loads the inputs.
  Arguments(const Binding &binding, const Device &device);

  /// Gives the `inout` parameters their first values again.
  void reload();

  /// A pointer for each parameter, then one for each size that `compiled` leaves open.
  std::vector<void *> pointersFor(const Manifest &compiled);

  /// What a parameter holds now. A scalar comes as an array of rank 0.
  std::shared_ptr<const Array> valueOf(const Parameter &parameter) const;

private:
  void load(const Parameter &parameter);

  const Binding &binding;
  /// Scalars and sizes are on the host, in the type that they have in expressions.
  std::map<std::string, std::shared_ptr<Array>> storage;
};

} // namespace hpk::run
