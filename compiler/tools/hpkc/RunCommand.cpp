// `hpkc run`: compiles a kernel for the sizes and types of its arguments, and runs it.
#include "compiler/prepare/Compression.h"
#include "compiler/prepare/Prepare.h"
#include "compiler/tools/hpkc/Commands.h"
#include "runtime/run/Job.h"
#include "runtime/run/Messages.h"

namespace hpk::tool {
namespace {

/// An error in the program is told before one in its arguments, since it would be the next to come.
run::Binding bindAll(const Source &source, const run::Request &request) {
  run::Binding binding = source.bind(request);
  try {
    binding.complete();
  } catch (const Error &) {
    source.check({binding.manifest().kernel, binding.manifest().defines});
    throw;
  }
  return binding;
}

} // namespace

void runCommand(const Words &words) {
  run::job::start();
  run::CommandLine commandLine("hpkc run", "FILE.hpk [NAME=VALUE|NAME=FILE]... [OPTION]...",
                               "Compiles a kernel and runs it on .npy and .mtx files.");
  std::string cpu;
  addCpuOption(commandLine, cpu);
  run::Request request = parseRequest(commandLine, words);

  Source source(request.program);
  run::Device device(request);
  run::Binding binding = bindAll(source, request);
  Checked checked = source.specialise(binding);
  compress(checked.program, request.selection.rates);
  run::printDiagnostics(checked.warnings);
  run::Run run(request, binding, checked.paths());
  run.execute(device, variantsOf(checked, device, cpu, request.selection));
}

} // namespace hpk::tool
