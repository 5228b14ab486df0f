// Asks the processor about the instruction sets that a code generator uses of its own accord. Other
// features, such as those for cryptography or the operating system, never appear in a kernel.
#include "runtime/run/Processor.h"

#include "runtime/run/Messages.h"

#include <sys/auxv.h>

namespace hpk::run {
namespace {

/// Whether the processor has each feature, by LLVM's name.
using Features = std::map<std::string, bool>;

#if defined(__x86_64__)
constexpr std::string_view architecture = "x86_64", portableCpu = "x86-64-v2";

Features hostFeatures() {
#define FEATURE(name) {name, __builtin_cpu_supports(name) != 0}
  // clang-format off
  return {FEATURE("sse3"), FEATURE("ssse3"), FEATURE("sse4.1"), FEATURE("sse4.2"), FEATURE("sse4a"),
          FEATURE("popcnt"), FEATURE("lzcnt"), FEATURE("movbe"), FEATURE("bmi"), FEATURE("bmi2"),
          FEATURE("f16c"), FEATURE("fma"), FEATURE("fma4"), FEATURE("xop"), FEATURE("gfni"),
          FEATURE("avx"), FEATURE("avx2"), FEATURE("avxvnni"), FEATURE("avx512f"),
          FEATURE("avx512vl"), FEATURE("avx512bw"), FEATURE("avx512dq"), FEATURE("avx512cd"),
          FEATURE("avx512vbmi"), FEATURE("avx512vbmi2"), FEATURE("avx512ifma"),
          FEATURE("avx512vnni"), FEATURE("avx512bitalg"), FEATURE("avx512vpopcntdq"),
          FEATURE("avx512bf16"), FEATURE("avx512fp16")};
  // clang-format on
#undef FEATURE
}
#elif defined(__aarch64__)
constexpr std::string_view architecture = "aarch64", portableCpu = "generic";

Features hostFeatures() {
  unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
  return {{"neon", first & HWCAP_ASIMD},      {"fullfp16", first & HWCAP_ASIMDHP},
          {"dotprod", first & HWCAP_ASIMDDP}, {"fp16fml", first & HWCAP_ASIMDFHM},
          {"lse", first & HWCAP_ATOMICS},     {"rcpc", first & HWCAP_LRCPC},
          {"sha3", first & HWCAP_SHA3},       {"sve", first & HWCAP_SVE},
          {"sve2", second & HWCAP2_SVE2},     {"bf16", second & HWCAP2_BF16},
          {"i8mm", second & HWCAP2_I8MM}};
}
#else
#error "HPK runs on x86-64 and AArch64"
#endif

} // namespace

void requireProcessor(const Processor &needed, const std::string &subject) {
  if (needed.architecture != architecture)
    fail(subject + " is for " + needed.architecture + ", but this processor is " +
         std::string(architecture));
  Features host = hostFeatures();
  std::vector<std::string> missing;
  for (const std::string &feature : needed.features)
    if (auto known = host.find(feature); known != host.end() && !known->second)
      missing.push_back(feature);
  if (!missing.empty())
    fail(subject + " needs " + join(missing) + ", which this processor lacks; compile it for a " +
         "plainer one, such as `--cpu " + std::string(portableCpu) + "`");
}

} // namespace hpk::run
