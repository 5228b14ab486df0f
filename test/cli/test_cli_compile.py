"""`hpkc FILE.hpk` writes what is asked for, and hpk-run runs its libraries."""

import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

SCALE = """const C = 0;

kernel scale(x: T[N], a: T = 2, out y: T[N + 1], out total: f64) {
  forall i in 0..N { y[i] = a * x[i] + C; }
  total = sum(i in 0..N: x[i]);
}
"""


@pytest.fixture(autouse=True)
def _source(sh):
    sh.program(SCALE, x=[1.0, 2.0, 4.0])


def test_the_default_is_hip_for_gfx942_on_standard_output(sh):
    printed = sh("hpkc k.hpk").stdout
    assert "__global__" in printed
    sh("hpkc k.hpk --target gfx942 -o k.hip")
    assert Path("k.hip").read_text() == printed


@pytest.mark.parametrize(
    ("extension", "content", "header"),
    [
        ("hip", b"__global__", True),
        ("mlir", b"func", False),
        ("ll", b"define ", False),
        ("s", b"s_endpgm", False),
        ("hsaco", b"\x7fELF", False),
        ("o", b"\x7fELF", True),
        ("so", b"\x7fELF", True),
    ],
)
def test_the_extension_chooses_the_output(sh, extension, content, header):
    sh(f"hpkc k.hpk -o out.{extension}")
    assert content in Path(f"out.{extension}").read_bytes()
    assert Path("out.h").exists() == header


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("-o k.txt", "--emit"),
        ("--emit hpi", "did you mean `hip`"),
        ("--target gfx924", "did you mean"),
        ("--target cpu", "has no `hip` output"),
        ("--target cpu -o k.hsaco", "has no `hsaco` output"),
        ("--emit hip -o ./k.hpk", "overwrite the source"),
        ("--emit hip -o k.h", "overwrite another output"),
    ],
)
def test_wrong_usage(sh, options, complaint):
    sh.fails(f"hpkc k.hpk {options}", complaint, status=2)


def test_the_header_does_not_overwrite_the_source(sh):
    Path("k.hpk").rename("k.h")
    sh.fails("hpkc k.h -o k.hip", "overwrite the source", status=2)


def test_the_printed_flags_build_a_program(sh):
    Path("main.c").write_text(
        '#include "k.h"\n'
        'int main(void) { hpk_device *device; return hpk_device_open("cpu", &device); }'
    )
    sh("hpkc k.hpk --target cpu -o k.o")
    flags = sh("hpkc --cflags").stdout.split() + sh("hpkc --libs").stdout.split()
    subprocess.run(["clang-22", "main.c", "k.o", *flags], check=True)
    assert subprocess.run(["./a.out"]).returncode == 0


@pytest.mark.parametrize(("target", "device"), [("cpu", ""), ("mi210", "--device sim:gfx1100")])
def test_a_library_takes_any_size(sh, target, device):
    sh(f"hpkc k.hpk --target {target} -o k.so")
    for cells in (0, 3, 100):
        np.save("x", np.arange(cells))
        done = sh(f"hpk-run k.so {device} x=x.npy a=3 --out y=y.npy --repeat 2")
        assert done.stdout == f"total = {cells * (cells - 1) // 2}\n"
        assert np.load("y.npy").tolist() == [*range(0, 3 * cells, 3), 0]


def test_a_library_keeps_what_it_was_compiled_with(sh):
    sh("hpkc k.hpk --target cpu -o k.so -D N=3 -D T=f64 -D C=1")
    sh("hpk-run k.so x=x.npy --out y=y.npy -D N=3 -D T=f64 -D C=1 --kernel scale --conv auto")
    assert np.load("y.npy").tolist() == [3, 5, 9, 0]
    sh.fails("hpk-run k.so x=x.npy -D T=f32", "compiled with T = f64")
    sh.fails("hpk-run k.so x=x.npy --kernel other", "holds the kernel `scale`")
    np.save("x", np.ones(4))
    sh.fails("hpk-run k.so x=x.npy", "`-D N=3`", "4 on axis 0 of `x`")


def test_a_library_refuses_the_wrong_kind_of_device(sh):
    sh("hpkc k.hpk --target cpu -o cpu.so")
    sh("hpkc k.hpk -o gpu.so")
    sh.fails("hpk-run cpu.so x=x.npy --device sim:gfx90a", "compiled for the cpu")
    sh.fails("hpk-run gpu.so x=x.npy --device cpu", "--device sim:gfx942")
    sh.fails("hpk-run cpu.so x=x.npy --device reference", "hpkc run", status=2)


@pytest.mark.skipif(
    platform.machine() != "x86_64" or " xop " in Path("/proc/cpuinfo").read_text(),
    reason="needs an x86-64 processor without XOP",
)
def test_code_for_another_processor_is_refused(sh):
    sh("hpkc k.hpk --target cpu --cpu bdver2 -o k.so")
    sh.fails("hpk-run k.so x=x.npy", "xop", "this processor lacks")
    sh.fails("hpkc run k.hpk x=x.npy --device cpu --cpu bdver2", "this processor lacks")
    assert sh("hpkc run k.hpk x=x.npy --device cpu --cpu x86-64").stdout == "total = 7\n"


def test_files_that_are_not_whole_libraries(sh, hpk_bin):
    sh("hpkc k.hpk --target cpu -o k.so")
    Path("k.so").write_bytes(Path("k.so").read_bytes()[:2000])
    Path("other.so").symlink_to(hpk_bin.parent / "lib" / "libhpk_runtime.so")
    sh.fails("hpk-run k.so", "truncated")
    sh.fails("hpk-run other.so", "not made by hpkc")
    sh.fails("hpk-run k.hpk", "not a library")
    sh.fails("hpk-run none.so", "No such file")


def test_hpk_run_needs_no_llvm(hpk_bin):
    libraries = subprocess.check_output(["ldd", hpk_bin / "hpk-run"], text=True)
    assert not re.search("libLLVM|libMLIR", libraries)


def test_fmt_prints_checks_and_rewrites(sh):
    sh.program("kernel k(out s:f32){s=1;// one\n}")
    tidy = sh("hpkc fmt k.hpk").stdout
    assert "s = 1; // one" in tidy
    sh.fails("hpkc fmt --check k.hpk", "k.hpk")
    Path("bad.hpk").write_text("kernel (")
    sh.fails("hpkc fmt -i k.hpk bad.hpk", "bad.hpk:1:")
    sh("hpkc fmt -i k.hpk")
    assert Path("k.hpk").read_text() == tidy
    assert sh("hpkc fmt --check k.hpk").stdout == ""


def test_version_help_and_devices(sh):
    assert re.fullmatch(r"hpkc \d+\.\d+\.\d+\n", sh("hpkc --version").stdout)
    for command in ("hpkc", "hpkc run", "hpkc check", "hpkc fmt", "hpk-run"):
        assert f"Usage: {command} " in sh(f"{command} --help").stdout
    names = re.findall(r"^\S+", sh("hpkc devices").stdout, re.MULTILINE)
    assert {"cpu", "sim:TARGET", "reference"} <= set(names)


def test_only_a_generated_header_is_replaced(sh):
    sh.program("kernel k(out n: i32) { n = 1; }")
    for _ in range(2):
        sh("hpkc k.hpk -o k.hip")
    Path("k.h").write_text("int mine(void);\n")
    sh.fails("hpkc k.hpk -o k.hip", "`k.h`, which hpkc did not write", status=2)


@pytest.mark.parametrize(
    ("statement", "help_text"),
    [
        ("s = u[-1];", "the last of N cells"),
        ("for i in range(10) { s = 1; }", "`0..N`"),
        ("let f[i] = u[i];", "`let` names a scalar"),
        ("s = u @ u;", "no operator `@`"),
        ("s += u[k];", "`sum(k in 0..N: ...)`"),
        ("repeat s / 0.1 { s = 1; }", "i64(round("),
    ],
)
def test_habits_from_other_languages_get_help(sh, statement, help_text):
    sh.program(f"kernel habit(u: f32[N], out s: f32) {{ {statement} }}")
    sh.fails("hpkc k.hpk", help_text)


SHARED_PARTS = """
const W = [1, 2, 4];
kernel shift(inout u: f32[N] boundary zero) { u[i] = W[i % 3] * u[i - 1]; }
kernel dense(@compress(lossless) inout u: f32[N]) { shift(u); }
kernel sparse(A: csr f64[N, N], inout x: f64[N]) { x = A * x; }
"""


@pytest.mark.parametrize("options", ["--kernel dense --pieces", "--kernel sparse"])
def test_sources_that_share_kernels_link_into_one_program(sh, options):
    sh.program(SHARED_PARTS)
    for name in ("one", "two"):
        sh(f"hpkc k.hpk {options} --prefix {name}_ --target gfx90a -o {name}.hip")
    flags = sh("hpkc --cflags --libs").stdout.split()
    link = ["clang++-22", "-DHPK_SIM", "-shared", "-fPIC", "-xc++", "one.hip", "two.hip", *flags]
    subprocess.run(link, check=True)
    symbols = subprocess.check_output(["nm", "--defined-only", "--dynamic", "a.out"], text=True)
    kernel = options.split()[1]
    assert re.findall(r" [TDRB] (\w+)", symbols) == [f"one_{kernel}", f"two_{kernel}"]
