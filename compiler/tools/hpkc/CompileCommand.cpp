// `hpkc FILE.hpk`: compiles a kernel ahead of time.
#include "compiler/Compile.h"
#include "compiler/Variants.h"
#include "compiler/c/Fortran.h"
#include "compiler/prepare/Compression.h"
#include "compiler/prepare/Describe.h"
#include "compiler/prepare/Prepare.h"
#include "compiler/prepare/TuningFile.h"
#include "compiler/tools/hpkc/BuildFiles.h"
#include "compiler/tools/hpkc/Commands.h"
#include "compiler/tools/hpkc/Workgroups.h"
#include "runtime/run/Messages.h"
#include "runtime/support/Spelling.h"

#include <unistd.h>

#include <set>
#include <sstream>

namespace fs = std::filesystem;

namespace hpk::tool {
namespace {

using compiler::Output;
using run::quote;
using run::UsageError;

constexpr const char *description =
    R"(Compiles a kernel to HIP source, or to an object or a library.

Commands, each with its own --help:
  hpkc run FILE.hpk ...       Run a kernel on .npy and .mtx files
  hpkc check FILE.hpk ...     Run it beside the reference evaluator, and compare
  hpkc explain FILE.hpk ...   Tell what the compiler made of it, and what that costs
  hpkc tune FILE.hpk ...      Time the compiler's choices, and keep the fastest
  hpkc fmt FILE.hpk...        Lay out source in the standard way
  hpkc devices                List the devices of this machine)";

/// Code that is compiled ahead of time may meet any number of ranks.
constexpr int anyAxes = 3;

struct Product {
  std::string name, extension;
  /// None for the Fortran module, which needs no compiling.
  std::optional<Output> output;
  bool hasHeader, isText;
};
const std::vector<Product> products{{"hip", ".hip", Output::Hip, true, true},
                                    {"mlir", ".mlir", Output::Mlir, false, true},
                                    {"llvm", ".ll", Output::Llvm, false, true},
                                    {"asm", ".s", Output::Asm, false, true},
                                    {"hsaco", ".hsaco", Output::Hsaco, false, false},
                                    {"obj", ".o", Output::Object, true, false},
                                    {"lib", ".so", Output::Library, true, false},
                                    {"fortran", ".f90", std::nullopt, false, true}};

std::vector<std::string> allOf(std::string Product::*field) {
  std::vector<std::string> all(products.size());
  std::ranges::transform(products, all.begin(), field);
  return all;
}

struct CompileRequest {
  std::vector<std::string> sources;
  run::Selection selection;
  std::vector<compiler::Shape> workgroups;
  /// Empty for standard output.
  std::string path;
  std::string target, cpu, depfile, prefix;
  const Product *product = nullptr;
  bool pieces = false, cflags = false, libs = false;
};

CompileRequest parse(const Words &words) {
  CompileRequest request;
  run::CommandLine commandLine("hpkc", "FILE.hpk [OPTION]...", description);
  commandLine.addOption("-o", "OUT", "The file to write; by default standard output", request.path);
  addTargetOption(commandLine, request.target);
  commandLine.addOption("--emit", "KIND", run::join(allOf(&Product::name)) + "; by default as OUT",
                        [&](const std::string &text) {
                          request.product =
                              &products[run::parseChoice(text, allOf(&Product::name))];
                        });
  addSelectionOptions(commandLine, request.selection);
  addCpuOption(commandLine, request.cpu);
  addWorkgroupsOption(commandLine, request.workgroups);
  commandLine.addFlag("--pieces", "Take arrays that need not fit on the device", request.pieces);
  commandLine.addOption("--prefix", "TEXT", "Put this before the name of the C function",
                        request.prefix);
  commandLine.addOption("--depfile", "FILE", "Write the files that OUT depends on, for Make",
                        request.depfile);
  commandLine.addFlag("--cflags", "Print the flags that compile emitted code", request.cflags);
  commandLine.addFlag("--libs", "Print the flags that link emitted code", request.libs);
  request.sources = commandLine.parse(words);
  if (request.path == "-")
    request.path.clear();
  if (!request.depfile.empty() && request.path.empty())
    throw UsageError("`--depfile` needs an output file; name one with -o");
  auto isInName = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  if (const std::string &prefix = request.prefix;
      !prefix.empty() && (!std::ranges::all_of(prefix, isInName) || !std::isalpha(prefix[0])))
    throw UsageError("`--prefix` takes a letter, then letters, digits and `_`, not " +
                     quote(prefix));
  return request;
}

void printBuildFlags(const CompileRequest &request) {
  std::vector<std::string> flags;
  if (request.cflags)
    flags.push_back(compileFlags());
  if (request.libs)
    flags.push_back(linkFlags());
  run::print(run::join(flags, " ") + "\n");
}

const std::string &onlySource(const std::vector<std::string> &sources) {
  if (sources.empty())
    throw UsageError("no program is given; see `hpkc --help`");
  const std::string &first = sources.front();
  if (std::error_code ignored; !fs::exists(first, ignored))
    if (std::string hint = didYouMean(first, commandNames()); !hint.empty())
      throw UsageError("there is no command or file " + quote(first) + hint);
  if (sources.size() > 1)
    throw UsageError("hpkc compiles one file, so " + quote(sources[1]) + " is unexpected" +
                     (sources[1].find('=') == std::string::npos
                          ? "; see `hpkc --help`"
                          : "; use `hpkc run` to run it, or -D to fix a size"));
  return first;
}

/// Standard output, a pipe or a device such as /dev/null.
bool isStream(const std::string &path) {
  std::error_code ignored;
  return path.empty() || path.starts_with("/dev/std") || fs::is_other(path, ignored);
}

/// The user has not named the header, and may have one of their own there.
void requireGenerated(const fs::path &header) {
  std::error_code ignored;
  if (fs::is_regular_file(header, ignored) && !fs::is_empty(header, ignored) &&
      readFile(header).find("Generated by hpkc") == std::string::npos)
    throw UsageError("the header would overwrite " + quote(header.string()) +
                     ", which hpkc did not write; remove it, or give `-o` another name");
}

const Product &productOf(const CompileRequest &request) {
  if (request.product)
    return *request.product;
  auto found =
      std::ranges::find(products, fs::path(request.path).extension().string(), &Product::extension);
  if (found != products.end())
    return *found;
  if (isStream(request.path))
    return products.front();
  throw UsageError("cannot tell what to write to " + quote(request.path) + "; end it in one of " +
                   run::join(allOf(&Product::extension), " ") + ", or add `--emit`");
}

/// An object may be for several targets, with commas between them.
std::vector<std::string> targetNames(const std::string &list) {
  if (std::error_code ignored; fs::exists(list, ignored))
    return {list};
  std::vector<std::string> names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream, name, ',');)
    names.push_back(name);
  return names;
}

std::vector<compiler::Options> targetsOf(const CompileRequest &request, const Product &product) {
  std::vector<compiler::Options> targets;
  std::set<std::string> architectures;
  for (const std::string &name : targetNames(request.target)) {
    compiler::Options &options =
        targets.emplace_back(optionsFor(gpuOf(name), request.cpu, request.selection));
    options.workgroups = request.workgroups;
    options.cutAxes = request.pieces ? anyAxes : 0;
    std::string architecture = options.gpu ? options.gpu->architecture : "cpu";
    if (!architectures.insert(architecture).second)
      throw UsageError("`--target` has the architecture " + quote(architecture) + " twice");
  }
  if (targets.size() > 1 && product.output && product.output != Output::Object)
    throw UsageError("only an object can be for several targets; use `-o FILE.o`");
  return targets;
}

std::string libraryOf(const Checked &checked, compiler::Options options) {
  run::Manifest manifest = describe(checked.program, checked.options.defines);
  if (options.gpu)
    manifest.target = options.gpu->architecture;
  compiler::CpuRequirements needed = requirementsOf(options);
  manifest.processor = {needed.architecture, needed.features};
  manifest.collisions = collisionsOf(checked.program, options);
  options.cutAxes = anyAxes;
  return emitLibrary(checked.program, options, [&](const std::string &refusal) {
    manifest.refusal = refusal;
    return toJson(manifest);
  });
}

} // namespace

void compileCommand(const Words &words) {
  CompileRequest request = parse(words);
  if (request.cflags || request.libs)
    return printBuildFlags(request);
  const std::string &sourcePath = onlySource(request.sources);
  const Product &product = productOf(request);
  std::vector<compiler::Options> targets = targetsOf(request, product);
  const compiler::Options &options = targets.front();
  if (request.path.empty() && !product.isText && isatty(STDOUT_FILENO))
    throw UsageError(quote("--emit " + product.name) + " is not text; name a file with -o");

  Checked checked = Source(sourcePath).check({request.selection.kernel, request.selection.defines});
  compress(checked.program, request.selection.rates);
  run::printDiagnostics(checked.warnings);
  if (request.workgroups.empty())
    for (compiler::Options &target : targets)
      target.tuned = Tuning(checked, target).load();
  checked.program.name.insert(0, request.prefix);
  if (!options.gpu && (product.output == Output::Hip || product.output == Output::Hsaco))
    throw UsageError("`--target cpu` has no " + quote(product.name) +
                     " output; use `-o FILE.so`, `-o FILE.o` or `--emit mlir|llvm|asm`");
  bool isLibrary = product.output == Output::Library;
  if (request.pieces && isLibrary)
    throw UsageError(
        "a library holds both variants for `hpk-run`, and takes no `--pieces`; to call "
        "that variant from C, use `-o FILE.o`");
  if (!request.pieces && !isLibrary && !request.selection.rates.empty())
    throw UsageError("`--compress` is for arrays that are streamed; add `--pieces`");

  run::OutputFiles outputFiles;
  for (const std::string &path : checked.paths())
    outputFiles.protect(path, "the source");
  for (const std::string &name : targetNames(request.target))
    if (std::error_code ignored; fs::exists(name, ignored) && name != "cpu")
      outputFiles.protect(name, "the description of the target");
  files::ByteSink sink = request.path.empty() ? run::print : outputFiles.add(request.path);
  if (product.hasHeader && !isStream(request.path)) {
    fs::path header = fs::path(request.path).replace_extension(".h");
    outputFiles.add(header)(targets.size() > 1 ? compiler::emitHeader(checked.program, targets)
                                               : emitHeader(checked.program, options));
    requireGenerated(header);
  }
  if (!request.depfile.empty())
    outputFiles.add(request.depfile)(dependencyRule(request.path, checked.program));
  sink(!product.output      ? compiler::printFortran(checked.program, request.pieces)
       : targets.size() > 1 ? emitVariants(checked.program, targets)
       : isLibrary          ? libraryOf(checked, options)
                            : emit(checked.program, options, *product.output));
  outputFiles.commit();
}

} // namespace hpk::tool
