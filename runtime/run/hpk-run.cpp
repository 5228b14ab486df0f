// hpk-run: runs a compiled library on files, on a machine without LLVM.
#include "runtime/run/Job.h"
#include "runtime/run/Library.h"
#include "runtime/run/Main.h"
#include "runtime/run/Messages.h"
#include "runtime/run/Run.h"

namespace hpk::run {
namespace {

void requireSuitable(const Device &device, const Manifest &manifest, const Request &request) {
  std::string library = quote(request.program);
  if (manifest.target == "cpu" && !device.isCpu())
    fail(library + " was compiled for the cpu, and cannot run on " + quote(device.name()) +
         "; compile it for a GPU with `--target`");
  if (manifest.target != "cpu" && device.isCpu())
    fail(library + " was compiled for a GPU (" + manifest.target + ")" +
         (request.device.empty() ? ", and none was found" : ", and cannot run on the cpu") +
         "; use " + quote("--device sim:" + manifest.target) +
         ", or compile it with `--target cpu`");
}

void requireRates(const Manifest &manifest, const Request &request) {
  for (const auto &[name, rate] : request.selection.rates)
    if (auto built = manifest.rates.find(name);
        built == manifest.rates.end() || built->second != rate)
      fail(quote(request.program) + " was compiled " +
           (built == manifest.rates.end() ? "without compression of " + quote(name)
                                          : "with " + quote(compressOption(name, built->second))) +
           "; compile it again with " + quote(compressOption(name, rate)));
}

Variants variantsOf(const Library &library, const Device &device) {
  auto pieces = [&](int) {
    return Kernel(library.manifest, library.requirePieces(HPK_PROGRAM_ERROR), device);
  };
  return {[&] { return Kernel(library.manifest, library.entry, device); }, pieces};
}

void runLibrary(const std::vector<std::string> &words) {
  job::start();
  CommandLine commandLine(
      "hpk-run", "LIBRARY.so [NAME=VALUE|NAME=FILE]... [OPTION]...",
      "Runs a library from `hpkc FILE.hpk -o LIBRARY.so` on .npy and .mtx files.");
  Request request = parseRequest(commandLine, words);
  if (request.device == Device::reference)
    throw UsageError("the reference evaluator needs the source; use `hpkc run`");

  Library library = loadLibrary(request.program);
  const Manifest &manifest = library.manifest;
  if (const std::string &wanted = request.selection.kernel;
      !wanted.empty() && wanted != manifest.kernel)
    fail(quote(request.program) + " holds the kernel " + quote(manifest.kernel) + ", not " +
         quote(wanted));
  requireRates(manifest, request);
  if (request.device.empty() && manifest.target == "cpu")
    request.device = "cpu";
  Device device(request);
  requireSuitable(device, manifest, request);

  Binding binding(manifest, request);
  binding.complete();
  Run(request, binding).execute(device, variantsOf(library, device));
}

} // namespace
} // namespace hpk::run

int main(int argc, char **argv) {
  return hpk::run::guardedMain([&] { hpk::run::runLibrary({argv + 1, argv + argc}); });
}
