// Turns HIP source into an instrumented shared library, with the host's clang.
#include "runtime/sim/Compile.h"

#include "runtime/support/Cache.h"
#include "runtime/support/DeviceHeader.h"
#include "runtime/support/Error.h"
#include "runtime/support/Files.h"
#include "runtime/support/Process.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>

namespace hpk::sim {
namespace {

namespace fs = std::filesystem;

constexpr Header simHeaders[] = {{
                                     "hpk/sim/abi.h",
#include "abi.inc"
                                 },
                                 {
                                     "hpk/sim/builtins.h",
#include "builtins.inc"
                                 },
                                 {
                                     "hpk/sim/matrix.h",
#include "matrix.inc"
                                 },
                                 {
                                     "ModuleHooks.h",
#include "ModuleHooks.inc"
                                 }};

// clang-format off
const std::vector<std::string> portableFlags = {
    "-x", "c++", "-std=c++17", "-O1", "-DHPK_SIM", "-DHPK_SIM_MODULE", "-gline-tables-only",
    "-fPIC", "-shared", "-fvisibility=hidden", "-fno-math-errno", "-fno-threadsafe-statics",
    // Private arrays must fit a fiber's stack. AMD's limit for a lane is about the same.
    "-Wno-everything", "-Wframe-larger-than=131072", "-Werror=frame-larger-than",
    // A fault is thrown through the kernel's frames.
    "-fno-exceptions", "-fasynchronous-unwind-tables",
    // Accesses stay as they were written, and each barrier and wave operation keeps one address.
    "-fno-builtin", "-fno-vectorize", "-fno-slp-vectorize", "-fconvergent-functions",
    "-mllvm", "-disable-early-taildup", "-mllvm", "-disable-tail-duplicate",
    "-mllvm", "-tail-dup-placement=0", "-mllvm", "-enable-tail-merge=0",
    // A call before every access and a list of the static variables, with none of the sanitizer's
    // own checks or libraries. It also stops the optimiser from loading what a lane would not.
    "-fsanitize=address", "-fno-sanitize-ignorelist", "-fno-sanitize-link-runtime",
    "-fno-sanitize-address-globals-dead-stripping", "-fno-sanitize-address-use-after-scope",
    "-mllvm", "-asan-instrumentation-with-call-threshold=0", "-mllvm", "-asan-opt=0",
    "-mllvm", "-asan-stack=0", "-mllvm", "-asan-guard-against-version-mismatch=0",
    "-nostdlib", "-Wl,-z,defs"};
// clang-format on

std::vector<std::string> compilerFlags() {
  std::vector<std::string> flags = portableFlags;
#ifdef __x86_64__
  // Converts f16 in one instruction. Every processor with AVX2 has it.
  if (__builtin_cpu_supports("avx2"))
    flags.emplace_back("-mf16c");
#endif
  return flags;
}

std::string_view trim(std::string_view text) {
  constexpr const char *blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// `describe("name", name, bound),` for a declaration from after its `void`.
std::string describeKernel(std::string_view declaration) {
  std::string bound = "0";
  if (trim(declaration).starts_with("__launch_bounds__")) {
    size_t open = declaration.find('('), close = declaration.find(')');
    bound = declaration.substr(open + 1, declaration.find_first_of(",)") - open - 1);
    declaration.remove_prefix(close + 1);
  }
  if (trim(declaration).starts_with("HPK_WAVES_PER_SIMD"))
    declaration.remove_prefix(declaration.find(')') + 1);
  std::string name(trim(declaration.substr(0, declaration.find('('))));
  return "hpk::sim::describe(\"" + name + "\", ::" + name + ", " + bound + "),\n";
}

/// The source, then the hooks and the list of its kernels.
std::string makeTranslationUnit(const std::string &source) {
  constexpr std::string_view opening = "\nextern \"C\" __global__ void";
  std::string unit = "#line 1 \"" + std::string(sourceName) + "\"\n" + source, kernels;
  for (size_t at = unit.find(opening); at != unit.npos; at = unit.find(opening, at + 1))
    kernels += describeKernel(std::string_view(unit).substr(at + opening.size()));
  return unit + "\n#include <ModuleHooks.h>\nHPK_SIM_EXPORT(" + kernels + ")\n";
}

/// Changes when the program is replaced, and is quicker to get than its version.
std::string identify(const std::string &program) {
  std::error_code ignored;
  fs::path path = fs::canonical(program, ignored);
  utsname host{};
  uname(&host);
  return path.string() + " " + host.machine + " " + std::to_string(fs::file_size(path, ignored)) +
         " " + std::to_string(fs::last_write_time(path, ignored).time_since_epoch().count());
}

} // namespace

std::string compileModule(const std::string &source) {
  std::string clang = findClang("to compile kernels for sim");
  std::string unit = makeTranslationUnit(source);
  std::vector<std::string> flags = compilerFlags();
  std::vector<Header> files{{"module.cpp", unit.c_str()}};
  std::ranges::copy(deviceHeaders(), std::back_inserter(files));
  std::ranges::copy(simHeaders, std::back_inserter(files));

  std::vector<std::string> key{"sim module", identify(clang)};
  key.insert(key.end(), flags.begin(), flags.end());
  for (const Header &file : files)
    key.emplace_back(file.text);

  return cached(key, [&] {
    ScratchFolder scratch;
    const fs::path &folder = scratch.path();
    writeHeaders(files, folder);

    std::vector<std::string> command{clang};
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), {"-I", folder, folder / "module.cpp", "-o", folder / "module.so",
                                   "-lm", "-lc", "-lgcc"});
    if (ProcessResult result = runProcess(command); !result.succeeded)
      throw Error(HPK_DEVICE_ERROR, "sim: " + clang + " cannot compile the kernels:\n" +
                                        std::string(trim(result.output)));
    return readFile(folder / "module.so");
  });
}

int sourceLineAt(const std::string &library, size_t offset) try {
  ProcessResult symbolizer =
      runProcess({findClang("to find a source line"), "-print-prog-name=llvm-symbolizer"});
  ScratchFolder scratch;
  fs::path path = scratch.path() / "module.so";
  writeFileAtomically(path, library);
  std::string frames = runProcess({std::string(trim(symbolizer.output)), "--no-debuginfod",
                                   "--obj=" + path.string(), std::to_string(offset)})
                           .output;
  // The innermost frame comes first; those before this one are in the device header.
  std::string place = std::string(sourceName) + ":";
  size_t at = frames.find(place);
  return at == frames.npos ? 0 : int(std::strtol(&frames[at + place.size()], nullptr, 10));
} catch (const Error &) {
  return 0; // A fault is worth reporting even where there is no symbolizer.
}

} // namespace hpk::sim
