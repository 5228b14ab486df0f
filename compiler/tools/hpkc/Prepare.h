// Makes a checked program ready to run on a device.
#pragma once

#include "compiler/tools/hpkc/Source.h"
#include "runtime/run/Run.h"

namespace hpk::tool {

/// Adds `--cpu`.
void addCpuOption(run::CommandLine &commandLine, std::string &cpu);

/// Compiles through the cache, unless the device is the reference evaluator. `checked` must outlive
/// the result.
run::Kernel prepare(const Checked &checked, const run::Device &device, const std::string &cpu);

} // namespace hpk::tool
