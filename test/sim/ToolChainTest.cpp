// Each real tool chain compiles the device header, through a sample that uses all of it.
#include "runtime/support/Files.h"
#include "runtime/support/Process.h"
#include "runtime/target/Target.h"
#include "test/runtime/Environment.h"

#include <gtest/gtest.h>

#include <sstream>

namespace hpk::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path folderFrom(const char *variable, const char *fallback) {
  const char *value = std::getenv(variable);
  return value && *value ? value : fallback;
}

/// The definition that Matrices.hip needs.
std::string listInstructions(const std::string &architecture) {
  std::ostringstream text;
  text << "#define INSTRUCTIONS";
  for (const MatrixInstruction &one : builtInMatrixInstructions(architecture))
    text << " MULTIPLY(" << one.name << ", " << "hbffd"[int(one.type)] << ", " << one.a.elements()
         << ", " << one.b.elements() << ", " << "ffffd"[int(one.type)] << ", " << one.c.elements()
         << ")";
  return text.str() + "\n";
}

struct ToolChains : testing::Test {
  /// Runs `command` on the sample, and looks for a kernel in what it makes.
  testing::AssertionResult builds(const std::string &architecture, Words command) {
    fs::path sample = scratch.path() / "sample.hip", out = scratch.path() / "out";
    writeFileAtomically(sample, readFile(source / "test/sim/Sample.hip") +
                                    listInstructions(architecture) +
                                    readFile(source / "test/sim/Matrices.hip"));
    fs::remove(out);
    command.insert(command.end(), {sample, "-o", out});
    ProcessResult result = runProcess(command);
    if (result.succeeded && readFile(out).find("everything") != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << result.output;
  }

  testing::AssertionResult clangBuilds(const std::string &architecture, Words flags) {
    flags.insert(flags.begin(), {findClang("to test"), "-x", "hip", "-c", "-O1", "-Wall", "-Wextra",
                                 "-Werror", "--offload-arch=" + architecture, include});
    return builds(architecture, flags);
  }

  testing::AssertionResult buildsFreestanding(const std::string &architecture, Words flags) {
    flags.insert(flags.end(), {"-nogpuinc", "-DHPK_FREESTANDING", "--offload-device-only",
                               "--no-gpu-bundle-output", "-Xoffload-linker", "--no-undefined"});
    return clangBuilds(architecture, flags);
  }

  void buildWithHipHeaders(const fs::path &root) {
    if (!fs::exists(root / "include/hip/hip_runtime.h") || !hasDeviceLibrary())
      GTEST_SKIP() << "this needs HIP headers under " << root << " and " << bitcode;
    for (const char *architecture : {"gfx90a", "gfx1030"})
      EXPECT_TRUE(clangBuilds(architecture, {"--rocm-path=" + root.string(), deviceLibrary}));
  }

  bool hasDeviceLibrary() const { return fs::exists(bitcode / "ocml.bc"); }

  ScratchFolder scratch;
  fs::path source = HPK_SOURCE_DIR;
  std::string include = "-I" + (source / "runtime/include").string();
  fs::path rocm = folderFrom("ROCM_PATH", "/opt/rocm"), bitcode = rocm / "lib/amdgcn/bitcode";
  fs::path cuda = folderFrom("CUDA_PATH", "/usr/local/cuda");
  std::string deviceLibrary = "--rocm-device-lib-path=" + bitcode.string();
};

TEST_F(ToolChains, ClangAloneForEveryAmdArchitecture) {
  for (const Target &target : builtInTargets())
    if (target.vendor == Target::Vendor::Amd && target.hasBackEnd &&
        target.name == target.architecture)
      EXPECT_TRUE(buildsFreestanding(target.name, {"-nogpulib", "-DWITHOUT_DEVICE_LIBRARY"}));
}

TEST_F(ToolChains, ClangWithTheDeviceLibrary) {
  if (!hasDeviceLibrary())
    GTEST_SKIP() << "there is no device library in " << bitcode;
  for (const char *architecture : {"gfx906", "gfx1201"})
    EXPECT_TRUE(buildsFreestanding(architecture, {deviceLibrary}));
}

TEST_F(ToolChains, ClangWithTheSystemsHipHeaders) { buildWithHipHeaders("/usr"); }
TEST_F(ToolChains, ClangWithTheChosenHipHeaders) { buildWithHipHeaders(rocm); }

TEST_F(ToolChains, TheSystemsHipRtc) {
  if (!fs::exists("/usr/include/hip/hiprtc.h"))
    GTEST_SKIP() << "the system has no hipRTC";
  ScopedVariable noChoice("ROCM_PATH", "");
  EXPECT_TRUE(builds("gfx90a", {HPK_RTC_TOOL, "hip", "gfx90a"}));
}

TEST_F(ToolChains, TheChosenHipRtc) {
  if (!fs::exists(rocm / "lib/libhiprtc.so"))
    GTEST_SKIP() << "there is no hipRTC under " << rocm;
  for (const char *architecture : {"gfx942", "gfx1100"})
    EXPECT_TRUE(builds(architecture, {HPK_RTC_TOOL, "hip", architecture}));
}

TEST_F(ToolChains, Nvrtc) {
  if (!fs::exists(cuda / "lib64/libnvrtc.so"))
    GTEST_SKIP() << "there is no NVRTC under " << cuda;
  EXPECT_TRUE(builds("sm_80", {HPK_RTC_TOOL, "cuda", "sm_80"}));
}

TEST_F(ToolChains, Nvcc) {
  if (!fs::exists(cuda / "bin/nvcc"))
    GTEST_SKIP() << "there is no nvcc under " << cuda;
  EXPECT_TRUE(builds("sm_90", {cuda / "bin/nvcc", "-x", "cu", "-c", "-arch=sm_90",
                               "-Werror=all-warnings", include}));
}

} // namespace
} // namespace hpk::test
