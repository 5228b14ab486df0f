// The sizes and types of a kernel. Nothing declares them: they are the names left over.
#pragma once

#include "dsl/Program.h"
#include "dsl/check/Modules.h"

namespace hpk::dsl {

/// The element that a word such as `f32` names.
std::optional<Element> elementNamed(std::string_view name);
std::vector<std::string> elementNames();

/// A size or a type, where it first appears.
struct Generic {
  syntax::Token name;
  bool isType = false;
  /// Only the type of a `var` mentions it, so no argument can bind it.
  bool isLocal = false;
};

std::vector<Generic> genericsOf(const syntax::Kernel &kernel, const Module &module);

} // namespace hpk::dsl
