"""Builds programs against an installation, as its users do."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

VALUE = "import tools;\nkernel value(out v: f32[1], n: i32) { v[i] = n * FACTOR; }\n"
CALLER = r"""
#include "value.h"
#include <stdio.h>
int main(int argc, char **argv) {
  hpk_device *device;
  hpk_queue *queue;
  hpk_buffer *buffer;
  float v = 0;
  if (hpk_device_open(argc > 1 ? argv[1] : "cpu", &device) || hpk_queue_create(device, &queue) ||
      hpk_buffer_create(device, 4, &buffer) || value(queue, hpk_buffer_data(buffer), 3) ||
      hpk_queue_download(queue, &v, buffer, 0, 4) || hpk_queue_synchronize(queue))
    return puts(hpk_last_error()), 1;
  printf("%g", v);
}
"""


def write_value_program():
    Path("value.hpk").write_text(VALUE)
    Path("tools.hpk").write_text("const FACTOR = 2;\n")
    Path("main.c").write_text(CALLER)


def write_project(languages, *lines):
    head = ["cmake_minimum_required(VERSION 3.21)", f"project(p {languages})"]
    Path("CMakeLists.txt").write_text("\n".join([*head, "find_package(hpk 0.1 REQUIRED)", *lines]))


@pytest.fixture
def cmake(run, prefix):
    def cmake(source, *options):
        run("cmake", "-S", source, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options)
        return run("cmake", "--build", "build")

    return cmake


def test_programs_find_the_library_beside_them(run, prefix):
    for program in ("hpkc", "hpk-run"):
        found = re.search(r"libhpk_runtime.so.1 => (.*) \(", run("ldd", prefix / "bin" / program))
        assert Path(found[1]).resolve().is_relative_to(prefix)


def test_libraries_can_be_loaded_late(run, prefix):
    for library in prefix.rglob("libhpk_*.so.1"):
        assert "STATIC_TLS" not in run("readelf", "--dynamic", library)


def test_nothing_refers_to_the_checkout(prefix, hpk_bin):
    for pattern in ("*.cmake", "*.pc"):
        for path in prefix.rglob(pattern):
            assert str(hpk_bin.parent.parent) not in path.read_text()
    assert [path.name for path in (prefix / "include").iterdir()] == ["hpk"]


def test_cmake_example(cmake, run):
    cmake(EXAMPLES / "cmake", "-GNinja", "-DTOUR_TARGETS=cpu", "-DCMAKE_C_FLAGS=-Wall -Werror")
    assert run("build/tour", "cpu").count("mean error") == 3
    assert not re.search("LLVM|hpk_jit", run("ldd", "build/tour"))


def test_jit_through_cmake(cmake, run):
    Path("main.c").write_text(r"""
#include <hpk/jit.h>
int main(void) {
  hpk_device *device;
  hpk_kernel *kernel;
  int32_t s = 0;
  hpk_argument argument = {.element = HPK_I32, .data = &s};
  return hpk_device_open("cpu", &device) ||
         hpk_kernel_compile(device, 0, "kernel k(out s: i32) { s = 7; }", 0, &kernel) ||
         hpk_kernel_call(kernel, 0, &argument, 1, 0, 0) || s != 7;
}
""")
    write_project("C", "add_executable(main main.c)", "target_link_libraries(main hpk::jit)")
    cmake(".", "-GNinja")
    run("build/main")


def test_fortran_example(cmake, run):
    run("gfortran", "--version")
    cmake(EXAMPLES / "fortran", "-DCMAKE_Fortran_FLAGS=-std=f2018 -Wall -Werror")
    assert "on cpu has cooled to 0.64" in run("build/plate")


@pytest.mark.parametrize(("generator", "kind"), [("Ninja", "SHARED"), ("Unix Makefiles", "STATIC")])
def test_library_follows_its_imports(cmake, run, generator, kind):
    write_value_program()
    write_project(
        "C",
        f"hpk_add_library(k {kind} SOURCES value.hpk TARGETS gfx90a cpu)",
        "add_executable(main main.c)",
        "target_link_libraries(main k)",
    )
    cmake(".", "-G", generator)
    assert run("build/main") == "6"
    assert "HPK kernel" not in run("cmake", "--build", "build")
    Path("tools.hpk").write_text("const FACTOR = 5;\n")
    run("cmake", "--build", "build")
    assert run("build/main") == "15"


def test_kernels_and_defines_are_passed_on(cmake, run):
    Path("main.c").write_text(CALLER)
    Path("two.hpk").write_text(
        "const W = [1, 1];\nkernel value(out v: f32[1], n: i32) { v[i] = n * W[1]; }\n"
        "kernel other(out s: i32) { s = W[0]; }\n"
    )
    write_project(
        "C",
        'hpk_add_library(k SOURCES two.hpk KERNELS value other DEFINES "W=[1, 7]")',
        "add_executable(main main.c)",
        "target_link_libraries(main k)",
    )
    cmake(".", "-GNinja")
    assert run("build/main") == "21"
    assert "other(" in Path("build/k.hpk/other.h").read_text()


def test_two_sources_may_not_have_one_kernel(run, prefix):
    write_project("C", "hpk_add_library(both SOURCES a.hpk b.hpk)")
    for name in "ab":
        Path(f"{name}.hpk").write_text(f"kernel value(out v: f32) {{ v = 1; }} // kernel {name}")
    output = run("cmake", "-B", "failed", f"-DCMAKE_PREFIX_PATH={prefix}", status=1)
    assert "two sources have the kernel `value`" in " ".join(output.split())


def test_a_kernel_is_linked_twice_only_with_a_prefix(cmake, run, prefix):
    def write(words):
        write_project(
            "C",
            "hpk_add_library(a SOURCES value.hpk DEFINES F=2)",
            f"hpk_add_library(b SOURCES value.hpk DEFINES F=5 {words})",
            "add_executable(main main.c)",
            "target_link_libraries(main a b)",
        )

    Path("value.hpk").write_text("const F = 1;\nkernel value(out v: f32[1], n: i32) { v = n * F; }")
    Path("main.c").write_text('#include "value.h"\n' + CALLER.replace("value", "b_value"))
    write("")
    output = run("cmake", "-B", "failed", f"-DCMAKE_PREFIX_PATH={prefix}", status=1)
    assert "HPK_KERNEL_value_NEEDS_A_PREFIX" in output
    write("PREFIX b_")
    cmake(".", "-GNinja")
    assert run("build/main") == "15"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("value.hpk", "files follow SOURCES"),
        ("SOURCES a/x.hpk b/x.hpk", "the header x.h"),
        ("SOURCES x.hpk TARGET gfx942", "`TARGET` is neither"),
    ],
)
def test_mistakes_in_cmake_are_named(run, prefix, arguments, message):
    write_project("NONE", f"hpk_add_library(k {arguments})")
    output = run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", status=1)
    assert message in " ".join(output.split())


def test_one_object_serves_several_devices(run, prefix):
    write_value_program()
    hpkc = prefix / "bin" / "hpkc"
    flags = shlex.split(run(hpkc, "--cflags", "--libs"))
    run(hpkc, "value.hpk", "--target", "cpu,gfx90a", "-o", "value.o")
    run("cc", "main.c", "value.o", *flags)
    assert run("./a.out", "cpu") == run("./a.out", "sim:gfx1100") == "6"
    run(hpkc, "value.hpk", "--target", "sm_80,gfx90a", "-o", "value.o")
    run("cc", "main.c", "value.o", *flags)
    assert "cpu" in run("./a.out", "cpu", status=1)


def test_each_gpu_gets_the_variant_for_its_matrix_cores(run, prefix):
    """Either variant alone would refuse the other's device."""
    Path("value.hpk").write_text(
        "kernel value(out v: f32[1], n: i32) {\n"
        "  var a: f16[64, 64] = n; var c: f32[64, 64];\n"
        "  @gemm c[i, j] = sum(k in 0..64: a[i, k] * a[k, j]);\n"
        "  v[i] = c[5, 7];\n}\n"
    )
    Path("main.c").write_text(CALLER)
    hpkc = prefix / "bin" / "hpkc"
    run(hpkc, "value.hpk", "--target", "gfx90a,gfx1100", "-o", "value.o")
    run("cc", "main.c", "value.o", *shlex.split(run(hpkc, "--cflags", "--libs")))
    assert run("./a.out", "sim:gfx1100") == "576"
    assert "--target" in run("./a.out", "sim:sm_80", status=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target cpu,gfx942 -o x.so", "only an object"),
        ("--target gfx942,mi300x -o x.o", "`gfx942` twice"),
        ("--target , -o x.o", "unknown"),
        ("--prefix a-b -o x.o", "`--prefix` takes a letter"),
        ("--depfile x.d", "needs an output file"),
    ],
)
def test_wrong_usage(run, hpk_bin, words, message):
    assert message in run(hpk_bin / "hpkc", EXAMPLES / "heat2d.hpk", *words.split(), status=2)
    assert not os.listdir()


def test_pkg_config(run, prefix):
    write_value_program()
    environment = os.environ | {"PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "hpk", env=environment))
    run(prefix / "bin" / "hpkc", "value.hpk", "--target", "cpu", "-o", "value.o")
    run("cc", "main.c", "value.o", *flags)
    assert run("./a.out") == "6"


def test_fortran_passes_every_kind_of_parameter(run, prefix):
    long = "a_name_that_is_longer_than_any_that_fortran_allows_for_a_dummy_argument"
    Path("mix.hpk").write_text(
        f"kernel mix(A: csr f64[N, N], a: f64[N], out B: csr f64[N, N], out y: f64[N], n: i32,\n"
        f"  c_ptr: bool, inout mix: i64, out {long}: f32, out grid: i32[3, N], bytes: u8[N]) {{\n"
        f"  B = 2 * A; y = A * a; mix += c_ptr ? n : 0; {long} = bytes[1];\n"
        f"  grid[i, j] = i32(10 * i + j);\n}}\n"
    )
    Path("main.f90").write_text("""
program main
  use mix_hpk
  implicit none
  integer(c_int64_t), target :: starts(3) = [0, 1, 2], total = 10
  integer(c_int32_t), target :: indices(2) = [1, 0], grid(2, 3)
  real(c_double), target :: values(2) = [3, 5], y(2)
  real(c_float) :: byte
  type(hpk_csr) :: A, B
  type(c_ptr) :: device, queue
  A = hpk_csr(2, 2, 2, 8, c_loc(starts), c_loc(indices), c_loc(values))
  if (hpk_device_open("abacus  ", device) /= HPK_INVALID_ARGUMENT) error stop
  if (index(hpk_last_error(), "`abacus`") == 0) error stop
  if (hpk_device_open("cpu", device) /= HPK_OK) error stop
  if (hpk_queue_wrap(device, c_null_ptr, queue) /= HPK_OK) error stop
  if (hpk_queue_join_mpi(queue, 0) /= HPK_UNAVAILABLE) error stop
  if (mix(queue, A, [1d0, 2d0], B, y, 7, .true._c_bool, total, byte, grid, &
          [1_c_int8_t, -1_c_int8_t], 2_c_int64_t) /= HPK_OK) error stop hpk_last_error()
  if (hpk_csr_download(queue, c_loc(starts), c_loc(indices), c_loc(values), B) /= 0) error stop
  call hpk_csr_release(B)
  print "('[', *(i0, :, ','))", int([y, values]), total, int(byte), grid(2, 3)
end program
""")
    hpkc = prefix / "bin" / "hpkc"
    run(hpkc, "mix.hpk", "--target", "cpu", "-o", "mix.o")
    run(hpkc, "mix.hpk", "-o", "mix.f90")
    run(hpkc, EXAMPLES / "heat2d.hpk", "--pieces", "-o", "pieces.f90")
    sources = [prefix / "include/hpk/hpk.f90", "mix.f90", "pieces.f90", "main.f90", "mix.o"]
    run("gfortran", "-std=f2018", "-Wall", "-Werror", *sources, *shlex.split(run(hpkc, "--libs")))
    assert json.loads(run("./a.out") + "]") == [6, 5, 6, 10, 17, 255, 21]
