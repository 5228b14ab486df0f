// Lays out arguments as a kernel's entry takes them.
#include "runtime/run/Arguments.h"

namespace hpk::run {
namespace {

Element loadedAs(Element stored) {
  if (stored == Element::F16 || stored == Element::BF16)
    return Element::F32;
  return stored == Element::U8 ? Element::I32 : stored;
}

std::shared_ptr<Array> makeScalar(Element element, Number value) {
  auto scalar = std::make_shared<files::HostArray>(element, Shape{});
  scalar->setNumbers(0, {&value, 1});
  return scalar;
}

} // namespace

Arguments::Arguments(const Binding &binding, const Device &device) : binding(binding) {
  const Manifest &manifest = binding.manifest();
  for (const Size &size : manifest.sizes)
    storage[size.name] = makeScalar(Element::I64, binding.values().at(size.name));
  // A shortage of memory shows before any time goes into reading.
  for (const Parameter &parameter : manifest.parameters)
    storage[parameter.name] =
        parameter.isArray()
            ? device.allocate(parameter.name, parameter.element, binding.shapeOf(parameter))
            : makeScalar(loadedAs(parameter.element), 0);
  for (const Parameter &parameter : manifest.parameters)
    if (parameter.isInput())
      load(parameter);
}

void Arguments::load(const Parameter &parameter) {
  Array &array = *storage.at(parameter.name);
  if (parameter.isArray())
    binding.inputOf(parameter)->fill(array);
  else
    array.setNumbers(0, {&binding.values().at(parameter.name), 1});
}

void Arguments::reload() {
  for (const Parameter &parameter : binding.manifest().parameters)
    if (parameter.direction == Parameter::Direction::InOut)
      load(parameter);
}

std::vector<void *> Arguments::pointersFor(const Manifest &compiled) {
  std::vector<void *> pointers;
  for (const Parameter &parameter : compiled.parameters) {
    const Array &array = *storage.at(parameter.name);
    pointers.push_back(parameter.isArray() ? Device::addressOf(array) : array.memory());
  }
  for (const Size &size : compiled.sizes)
    if (!size.value)
      pointers.push_back(storage.at(size.name)->memory());
  return pointers;
}

std::shared_ptr<const Array> Arguments::valueOf(const Parameter &parameter) const {
  const std::shared_ptr<Array> &array = storage.at(parameter.name);
  return parameter.isArray() ? array : makeScalar(parameter.element, array->numbers(0, 1).front());
}

} // namespace hpk::run
