// Has the host compute once what every thread of a kernel would compute alike.
#pragma once

#include "compiler/ir/Host.h"

namespace hpk::compiler {

/// Moves such arithmetic in front of the kernel, which then takes the results as arguments.
void hoistUniformValues(host::KernelOp kernel);

} // namespace hpk::compiler
