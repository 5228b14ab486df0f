// Names that other languages have built in, and how to write each here.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hpk::dsl {

std::optional<std::string> adviceOnValue(std::string_view name);
std::optional<std::string> adviceOnFunction(std::string_view name);

} // namespace hpk::dsl
