// Compiling, loading, describing and specialising.
#include "runtime/support/Files.h"
#include "runtime/support/Process.h"
#include "test/jit/Support.h"

namespace hpk::jit {
namespace {

class Jit : public testing::Test {
protected:
  Kernel compile(const std::string &text, const Kernel::Options &options = {}) const {
    return Kernel::fromText(cpu, text, options);
  }
  std::string write(const std::string &name, const std::string &text) const {
    writeFileAtomically(folder.path() / name, text);
    return folder.path() / name;
  }
  std::string buildLibrary(const std::string &text, const std::string &target = "cpu") const {
    std::string library = folder.path() / "kernel.so";
    ProcessResult result =
        runProcess({HPK_HPKC, write("kernel.hpk", text), "--target", target, "-o", library});
    EXPECT_TRUE(result.succeeded) << result.output;
    return library;
  }

  Device cpu{"cpu"};
  ScratchFolder folder;
  const Floats x = counting(3);
  Floats y = Floats(3);
};

TEST_F(Jit, ServesEachTypeAndSize) {
  Kernel scale = compile(scaleText);
  std::vector<int64_t> from{1, -2}, to(2);
  for (int round = 0; round < 2; ++round) {
    scale(x, y);
    EXPECT_EQ(y, (Floats{2, 4, 6}));
    scale(from, to, 3 + round);
    EXPECT_EQ(to, (std::vector<int64_t>{3 + round, -6 - 2 * round}));
  }
  Floats none;
  scale(none, none);
}

TEST_F(Jit, ServesMoreShapesThanItKeeps) {
  Kernel scale = compile(scaleText, {"--open-sizes"});
  for (size_t size = 1; size < 600; ++size) {
    Floats to(size % 300 + 1);
    scale(counting(to.size()), to);
    ASSERT_EQ(to.back(), 2 * to.size());
  }
}

TEST_F(Jit, TakesTheOptionsOfHpkc) {
  const char *text = "const C = 1; kernel fill(out y: f32[N]) { y = C; } kernel last() {}";
  compile(text, {"-D", "C=7", "-DN=3", "--kernel=fill"})(y);
  EXPECT_EQ(y, (Floats{7, 7, 7}));
  EXPECT_FAILS(compile(text, {"-DN=4", "--kernel", "fill"})(y), "`N` is 4 as compiled");
  EXPECT_FAILS(compile(text, {"--kernal=fill"}), "did you mean `--kernel`?");
  EXPECT_FAILS(compile(text, {"--help"}), "has no option `--help`");
  EXPECT_FAILS(compile(text, {"N=3"}), "`N=3` is not an option");
}

TEST_F(Jit, CarriesDiagnostics) {
  EXPECT_FAILS(compile("kernel k(out y: T[N]) {\n  y[i] = z;\n}"), "<text>:2:10: error:");
  EXPECT_FAILS(Kernel::fromFile(cpu, "absent.hpk"), "absent.hpk");
  Kernel late = compile("kernel k(w: f32[2], out y: f32[N]) { y[i] = w[i]; }");
  EXPECT_FAILS(late(counting(2), y), "error: `w` is read");
  Kernel warned = compile("kernel k(out y: F64[N]) { y = 1; }");
  EXPECT_NE(std::string(hpk_kernel_warnings(warned.get())).find("warning"), std::string::npos);
}

TEST_F(Jit, AcceptsAProgramThatSuitsOnlyIntegers) {
  compile("kernel k(x: f32[N], at: T[N], out y: f32[N]) { y[i] = x[at[i]]; }")(
      x, std::vector{2, 0, 1}, y);
  EXPECT_EQ(y, (Floats{3, 1, 2}));
}

TEST_F(Jit, AcceptsAProgramWhoseTypesMustDiffer) {
  Kernel gather = compile("kernel k(x: T[N], keeps: B[N], at: I[N], out y: T[N]) {"
                          " y[i] = keeps[i] ? x[at[i]] : 0; }");
  gather(x, std::array{true, false, true}, std::vector{2, 0, 1}, y);
  EXPECT_EQ(y, (Floats{3, 0, 2}));
}

TEST_F(Jit, NoticesAnImportThatHasChanged) {
  write("width.hpk", "const W = 3;");
  std::string path = write("k.hpk", "import width; kernel k(x: f32[N], out y: f32[W]) { y = N; }");
  Kernel kernel = Kernel::fromFile(cpu, path);
  kernel(x, y);
  EXPECT_EQ(y, (Floats{3, 3, 3}));
  write("width.hpk", "const W = 3000;");
  EXPECT_FAILS(kernel(counting(2), y), "width.hpk` has changed");
}

TEST_F(Jit, DescribesItsParameters) {
  Kernel kernel = compile("kernel k(A: csr f64[N, N], @constant w: T[N], inout n: i32 = 2 * 3,"
                          " h: f32 = 1 / N) {}");
  auto at = [&](size_t index) { return *hpk_kernel_parameter(kernel.get(), index); };
  EXPECT_STREQ(hpk_kernel_name(kernel.get()), "k");
  EXPECT_STREQ(at(0).type, "csr f64[N, N]");
  EXPECT_EQ(std::tuple(at(0).element, at(0).rank, at(0).is_sparse), std::tuple(HPK_F64, 2, 1));
  EXPECT_EQ(std::tuple(at(1).element, at(1).is_constant, at(1).direction),
            std::tuple(0, 1, HPK_IN));
  EXPECT_EQ(at(1).default_value, nullptr);
  EXPECT_EQ(at(2).direction, HPK_INOUT);
  EXPECT_STREQ(at(2).default_value, "6");
  EXPECT_STREQ(at(3).default_value, "");
  EXPECT_EQ(hpk_kernel_parameter(kernel.get(), 4), nullptr);
}

TEST_F(Jit, WorksOutTheShapesOfOutputs) {
  Kernel kernel = compile("kernel k(x: T[N], n: i32, out y: T[N * n, M + 1]) {}");
  std::vector<double> wide(5);
  for (int n : {2, 3}) {
    hpk_shape shape = kernel.shapes(wide, n, Argument(6).named("M"))[2];
    EXPECT_EQ(std::tuple(shape.element, shape.rank, shape.extents[0], shape.extents[1]),
              std::tuple(HPK_F64, 2, 5 * n, 7));
  }
  EXPECT_FAILS(kernel.shapes(wide, 2), "no array gives a value to the size `M`");
  EXPECT_FAILS(kernel.shapes(wide, -1, Argument(6).named("M")), "of `y` is negative");
}

TEST_F(Jit, ConvertsScalarsAndFollowsThemWithDefaults) {
  Kernel kernel = compile("kernel k(a: f16, inout n: u8, out sum: f32, b: f64 = 2 * a) {"
                          " n += 200; sum = a + b; }");
  double sum = 0;
  int64_t n = 1;
  kernel(1.5, &n, &sum);
  EXPECT_EQ(std::pair(n, sum), std::pair(int64_t{201}, 4.5));
  kernel(2, &n, &sum);
  EXPECT_EQ(std::pair(n, sum), std::pair(int64_t{255}, 6.0));
  kernel(2, &n, Argument(1).named("b"), Argument(&sum).named("sum"));
  EXPECT_EQ(sum, 3);
  n = 256;
  EXPECT_FAILS(kernel(2, &n), "`n: u8` cannot hold 256");
  n = 0;
  EXPECT_FAILS(kernel(1e6, &n), "`a: f16` cannot hold 1e+06");
  EXPECT_FAILS(kernel(1, &n, &n), "`sum: f32` cannot be written to an argument of i64");
  EXPECT_FAILS(kernel(1, 5), "`n: u8` is written, but its argument is read-only");
}

TEST_F(Jit, StartsAnInoutScalarFromItsDefault) {
  Kernel kernel = compile("kernel k(x: T[N], inout s: T = 1 / N, inout t: f64) { s += s; }");
  double s = 5, t = 0;
  kernel(std::vector<double>(3), Argument(&s).fromDefault(), &t);
  EXPECT_EQ(s, 2.0 / 3);
  kernel(std::vector<double>(3), &s, &t);
  EXPECT_EQ(s, 4.0 / 3);
  EXPECT_FAILS(kernel(x, &s, Argument(&t).fromDefault()), "`t: f64` has no default");
}

TEST_F(Jit, KeepsTheSignOfALargeUnsignedNumber) {
  compile(scaleText)(x, y, uint64_t{1} << 63);
  EXPECT_EQ(y[0], 0x1p63F);
  EXPECT_FAILS(compile("kernel k(n: i64) {}")(SIZE_MAX), "`n: i64` cannot hold");
}

TEST_F(Jit, TakesContainersWithExtents) {
  Kernel kernel = compile("kernel k(x: f32[M, N], out y: f32[N]) { y[j] = x[M - 1, j]; }");
  kernel(Argument(counting(6), {2, 3}), std::span(y));
  EXPECT_EQ(y, (Floats{4, 5, 6}));
  EXPECT_FAILS(Argument(x, {2, 3}), "fewer cells");
}

TEST_F(Jit, RefusesAnArgumentThatIsHalfFilledIn) {
  Kernel kernel = compile("kernel k(a: f64 = 2) {}");
  auto call = [&](const hpk_argument &argument) {
    check(hpk_kernel_call(kernel.get(), nullptr, &argument, 1, nullptr, nullptr));
  };
  const double a = 3;
  call({.name = "a"});
  EXPECT_FAILS(call({.name = "a", .data = &a}), "`a: f64` has an argument whose `element`");
  EXPECT_FAILS(call({.element = HPK_F64, .data = &a, .reserved = {0, 0, 0, 1}}), "`reserved`");
  EXPECT_FAILS(call({.reserved = {1}}), "`reserved`");
}

TEST_F(Jit, NamesTheParameterOfAWrongArgumentAndCarriesOn) {
  Kernel scale = compile(scaleText);
  std::vector<double> wide(3);
  Floats longer(4);
  EXPECT_FAILS(scale(x, wide), "`y: f32[N]` needs cells of f32, but its argument has f64");
  EXPECT_FAILS(scale(Argument(x.data(), {3, 1}), y), "`x: T[N]` has rank 1");
  EXPECT_FAILS(scale(1, y), "`x: T[N]` has rank 1, but its argument is a scalar");
  EXPECT_FAILS(scale(x, y, x), "`factor: f32` is a scalar");
  EXPECT_FAILS(scale(x, longer), "but 4 on axis 0 of the argument `y`");
  EXPECT_FAILS(scale(Argument(x.data(), {-1}), y), "`x: T[N]` has an argument with the negative");
  EXPECT_FAILS(scale(x, x), "`y: T[N]` is written, but its argument is read-only");
  EXPECT_FAILS(scale(y, y), "`y: f32[N]` is written, but its argument and that of `x` overlap");
  EXPECT_FAILS(scale(x, Argument(y.data(), {3}).strided({0})), "cells of its argument overlap");
  EXPECT_FAILS(scale(x, Argument(y.data(), {3}).strided({INT64_MAX})), "out of the address space");
  EXPECT_FAILS(scale(Argument(static_cast<float *>(nullptr), {3}), y), "memory is null");
  EXPECT_FAILS(scale(x), "`y: f32[N]` has no argument");
  EXPECT_FAILS(scale(Argument(), y), "`x: f32[N]` has no argument");
  EXPECT_FAILS(scale(x, y, 1, 2), "`scale` has 3 parameters");
  EXPECT_FAILS(scale(x, y, Argument(1).named("facter")), "did you mean `factor`?");
  EXPECT_FAILS(scale(x, y, Argument(x).named("x")), "`x` is given twice");

  Device sim("sim:gfx90a");
  Queue foreign(sim);
  EXPECT_FAILS(scale(Argument(x).on(sim), y),
               "`x: f32[N]` has an argument on sim:gfx90a, but the kernel runs on cpu");
  EXPECT_FAILS(scale.call({&foreign}, x, y), "different device handles");
  EXPECT_EQ(y, Floats(3));
  scale(x, y);
  EXPECT_EQ(y, (Floats{2, 4, 6}));
}

TEST_F(Jit, RefusesNullHandles) {
  hpk_kernel *kernel = nullptr;
  EXPECT_FAILS(check(hpk_kernel_compile(nullptr, nullptr, "", nullptr, &kernel)), "`device`");
  EXPECT_FAILS(check(hpk_kernel_compile(cpu.get(), nullptr, nullptr, nullptr, &kernel)), "`text`");
  EXPECT_FAILS(check(hpk_kernel_load(cpu.get(), nullptr, &kernel)), "`path`");
  EXPECT_FAILS(check(hpk_kernel_call(nullptr, nullptr, nullptr, 0, nullptr, nullptr)), "`kernel`");
  hpk_kernel_destroy(nullptr);
}

TEST_F(Jit, LoadsALibraryAsItIsNow) {
  Kernel first = Kernel::fromLibrary(cpu, buildLibrary(scaleText));
  std::string path = buildLibrary("kernel scale(@constant x: f32[N], out y: f32[N]) { y = -x; }");
  Kernel second = Kernel::fromLibrary(cpu, path);
  second(x, y);
  EXPECT_EQ(y, (Floats{-1, -2, -3}));
  EXPECT_TRUE(hpk_kernel_parameter(second.get(), 0)->is_constant);
  first(x, y);
  EXPECT_EQ(y, (Floats{2, 4, 6}));

  std::vector<double> wide(3);
  EXPECT_FAILS(first(wide, y), "`x: T[N]` needs cells of f32");
  EXPECT_FAILS(Kernel::fromLibrary(Device("sim:gfx90a"), path), "`--target gfx90a`");
  EXPECT_FAILS(Kernel::fromLibrary(cpu, write("text.so", "text")), "is not a library");
}

} // namespace
} // namespace hpk::jit
