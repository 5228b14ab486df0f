// An explanation as text for people, and as JSON for scripts.
#pragma once

#include "compiler/Compile.h"

namespace hpk::tool {

std::string toText(const compiler::Explanation &explanation, const compiler::Options &options);
std::string toJson(const compiler::Explanation &explanation, const compiler::Options &options);

/// Says which figures are missing, and why.
std::string missingResources(const compiler::Explanation &explanation);

} // namespace hpk::tool
