// Describes a checked program in the terms of the runtime's tools.
#pragma once

#include "dsl/Program.h"
#include "runtime/run/Manifest.h"

namespace hpk::tool {

run::Element elementOf(dsl::Element element);

/// Leaves the target and the processor to the caller.
run::Manifest describe(const dsl::Program &program,
                       const std::map<std::string, std::string> &defines);

} // namespace hpk::tool
