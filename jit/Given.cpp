// Finds each argument's parameter, and checks that it is of that kind.
#include "jit/Given.h"

#include "runtime/run/Messages.h"
#include "runtime/support/Spelling.h"

#include <cmath>
#include <cstring>

namespace hpk::embed {
namespace {

using run::quote;
using std::to_string;

[[noreturn]] void rejectName(const run::Manifest &manifest, const std::string &name) {
  std::vector<std::string> names;
  for (const run::Parameter &parameter : manifest.parameters)
    names.push_back(parameter.name);
  for (const run::Size &size : manifest.sizes)
    names.push_back(size.name);
  std::string hint = didYouMean(name, names);
  if (hint.empty())
    hint = "; it takes " + (names.empty() ? "nothing" : run::join(names));
  run::fail(quote(manifest.kernel) + " has no parameter " + quote(name) + hint);
}

/// These may mean something in a later release.
void checkIsKnown(const hpk_argument &argument, size_t index) {
  auto refuse = [&](const std::string &reason) {
    run::fail("argument " + (argument.name ? quote(argument.name) : to_string(index + 1)) + reason);
  };
  if (argument.flags & ~(HPK_READ_ONLY | HPK_CHANGED | HPK_FROM_DEFAULT))
    refuse(" has the unknown flags " + to_string(argument.flags));
  if (std::ranges::any_of(argument.reserved, std::identity()))
    refuse(" has a `reserved` that is not zeros");
}

bool isLeftOut(const hpk_argument &argument) {
  return !argument.element && !argument.data && !argument.pattern && !argument.result &&
         !argument.store;
}

bool isIndex(int32_t element) { return element == HPK_I32 || element == HPK_I64; }

void checkMatrix(const run::Parameter &parameter, const hpk_argument &argument) {
  if (parameter.isOutput() && !argument.result)
    reject(parameter, "is written, so its argument needs a `result`");
  if (!parameter.isInput())
    return;
  if (!argument.pattern || !argument.element)
    reject(parameter, "is a sparse matrix, but its argument is not");
  if (!isIndex(argument.pattern->start_element) || !isIndex(argument.pattern->index_element))
    reject(parameter, "needs starts and indices of i32 or i64");
}

void check(const run::Parameter &parameter, const hpk_argument &argument) {
  if (!argument.element && !argument.result)
    reject(parameter, "has an argument whose `element` is not set");
  if (argument.element < 0 || argument.element > HPK_F64)
    reject(parameter, "has an argument of the unknown element " + to_string(argument.element));
  if (argument.flags & HPK_FROM_DEFAULT && !parameter.defaultValue)
    reject(parameter, "has no default");
  if (argument.store && (parameter.isSparse || !parameter.isArray()))
    reject(parameter, "is not a dense array, and cannot be in a store");
  if (parameter.isSparse)
    checkMatrix(parameter, argument);
  else if (argument.pattern || argument.result)
    reject(parameter, "is not a sparse matrix, but its argument is");
  else if (parameter.isOutput() && argument.flags & HPK_READ_ONLY)
    reject(parameter, "is written, but its argument is read-only");
  if (isResultOnly(parameter))
    return;

  if (std::cmp_not_equal(argument.rank, parameter.extents.size()))
    reject(
        parameter,
        (parameter.isArray() ? "has rank " + to_string(parameter.extents.size()) : "is a scalar") +
            ", but its argument " +
            (argument.rank == 0 ? "is a scalar" : "has rank " + to_string(argument.rank)));
  if (argument.rank > 0 && !argument.extents)
    reject(parameter, "has an argument whose `extents` are null");
  for (int64_t extent : std::span(argument.extents, argument.rank))
    if (extent < 0)
      reject(parameter, "has an argument with the negative extent " + to_string(extent));
}

bool isOnHost(const hpk_argument &argument) {
  return !argument.device || hpk_device_target(argument.device) == std::string_view("cpu");
}

void checkScalar(const run::Parameter &parameter, const hpk_argument &argument) {
  if (!argument.data)
    reject(parameter, "has an argument whose `data` is null");
  if (!isOnHost(argument))
    reject(parameter, std::string("is a scalar, and must be on the host, but is on ") +
                          hpk_device_name(argument.device));
}

void checkSize(const run::Size &size, const hpk_argument &argument) {
  if (!isIndex(argument.element) || argument.rank != 0 || argument.flags & HPK_FROM_DEFAULT ||
      !argument.data || !isOnHost(argument) || numberOf(argument) < 0)
    run::fail("the size " + quote(size.name) + " takes an integer of at least 0, on the host");
}

} // namespace

void reject(const run::Parameter &parameter, const std::string &reason) {
  run::fail(quote(parameter.name + ": " + parameter.typeText()) + " " + reason);
}

Number numberOf(const hpk_argument &scalar) {
  Number number = 0;
  decode(formatOf(elementOf(scalar.element)), scalar.data, {&number, 1});
  return number;
}

Number numberFor(const run::Parameter &parameter, const hpk_argument &scalar) {
  Element given = elementOf(scalar.element);
  Number number = numberOf(scalar), held = narrow(parameter.element, number);
  if (isFloat(parameter.element) ? std::isinf(held) && !std::isinf(number) : held != number)
    reject(parameter, "cannot hold " + toText(given, number));
  return held;
}

Given::Given(const run::Manifest &manifest, std::span<const hpk_argument> arguments)
    : parameters(manifest.parameters.size()), sizes(manifest.sizes.size()) {
  auto take = [](const hpk_argument *&slot, const hpk_argument &argument, const std::string &name) {
    if (std::exchange(slot, &argument))
      run::fail(quote(name) + " is given twice");
  };
  for (const hpk_argument &argument : arguments) {
    size_t index = &argument - arguments.data();
    checkIsKnown(argument, index);
    if (isLeftOut(argument))
      continue;
    if (argument.name) {
      std::string_view name = argument.name;
      index = std::ranges::find(manifest.parameters, name, &run::Parameter::name) -
              manifest.parameters.begin();
      if (index == parameters.size()) {
        auto size = std::ranges::find(manifest.sizes, name, &run::Size::name);
        if (size == manifest.sizes.end())
          rejectName(manifest, argument.name);
        checkSize(*size, argument);
        take(sizes[size - manifest.sizes.begin()], argument, size->name);
        continue;
      }
    }
    if (index >= parameters.size())
      run::fail(quote(manifest.kernel) + " has " + to_string(parameters.size()) +
                " parameters, but is given " + to_string(index + 1) + " arguments without a name");
    const run::Parameter &parameter = manifest.parameters[index];
    check(parameter, argument);
    if (!parameter.isArray())
      checkScalar(parameter, argument);
    take(parameters[index], argument, parameter.name);
  }
}

Signature Given::signature(const run::Manifest &manifest, const std::vector<bool> &shaping) const {
  Signature signature;
  auto add = [&](const hpk_argument *argument, bool withValue) {
    if (!givesValue(argument))
      return signature.push_back(-1);
    signature.push_back(argument->rank << 8 | argument->element);
    for (int64_t extent : std::span(argument->extents, argument->rank))
      signature.push_back(extent);
    if (withValue)
      std::memcpy(&signature.emplace_back(0), argument->data,
                  bytesOf(elementOf(argument->element)));
  };
  for (size_t index = 0; index < parameters.size(); ++index)
    add(isResultOnly(manifest.parameters[index]) ? nullptr : parameters[index], shaping[index]);
  for (const hpk_argument *size : sizes)
    add(size, true);
  return signature;
}

} // namespace hpk::embed
