// Compiles HIP kernels with the vendors' tool chains.
#pragma once

#include "runtime/target/Target.h"

#include <string>

namespace hpk::compiler {

/// AMDGPU assembly, or PTX.
std::string compileToAssembly(const std::string &kernels, const Target &target);

std::string compileToCodeObject(const std::string &kernels, const Target &target);

} // namespace hpk::compiler
