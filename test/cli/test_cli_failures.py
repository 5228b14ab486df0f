"""A failure gives status 1 or 2, names its cause, and leaves every file as it was."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

GATHER = """\
kernel gather(x: f32[N], at: i32[M], w: f32[M], out y: f32[M], out n: i32, scale: f32 = 1) {
  y[i] = scale * w[i] * x[at[i]];
}
"""
RUN = "hpkc run k.hpk x=x.npy at=at.npy w=w.npy --out y=y.npy --report r.json"


@pytest.fixture(autouse=True)
def _earlier_run(sh):
    sh.program(GATHER, x=np.arange(5.0), at=[4, 0, 2], w=np.ones(3), y=[7.0])
    Path("r.json").write_text("{}")


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def test_a_wrong_program_is_told_before_missing_arguments(sh):
    sh.program(GATHER.replace("scale *", "scael *"))
    for line in (RUN, "hpkc run k.hpk", "hpkc check k.hpk", "hpkc k.hpk -o y.hip"):
        assert sh.fails(line, "did you mean `scale`").startswith("k.hpk:2:10: error: ")


def test_missing_files(sh):
    sh.fails(RUN.replace("k.hpk", "none.hpk"), "none.hpk", "No such file")
    sh.fails(RUN.replace("w.npy", "none.npy"), "`w: f32[M]`", "none.npy", "No such file")
    sh.fails(RUN.replace("w.npy", "."), "folder")
    sh.fails(RUN.replace("w.npy", "k.hpk"), "not a .npy file")
    sh.fails(RUN.replace("w.npy", "w.mtx"), "cannot read `w.mtx`")
    sh.fails(RUN.replace("w.npy", "3"), "takes a .npy file")


@pytest.mark.parametrize("kept", [3, 40, -1])
def test_a_truncated_file(sh, kept):
    Path("w.npy").write_bytes(Path("w.npy").read_bytes()[:kept])
    sh.fails(RUN, "`w.npy` is truncated")


def test_a_header_that_promises_more_than_any_memory(sh):
    with open("x.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2**50,)}
        np.lib.format.write_array_header_1_0(file, header)
    sh.fails(RUN, "`x.npy` is truncated", str(2**52))


def test_sizes_that_disagree(sh):
    sh.fails(f"{RUN} -D N=6", "`-D N=6`", "5 on axis 0 of `x`")
    np.save("w", np.ones(4))
    sh.fails(RUN, "`M` is 3 on axis 0 of `at` (at.npy)", "4 on axis 0 of `w` (w.npy)")
    np.save("w", np.ones((3, 1)))
    sh.fails(RUN, "has rank 1", "[3, 1]")


def test_parameters_without_a_value(sh):
    sh.fails("hpkc run k.hpk at=at.npy", "`x: f32[N]`", "`w: f32[M]`")


@pytest.mark.parametrize("typed", ["2.5", "3e9", "nan"])
def test_a_scalar_that_does_not_fit(sh, typed):
    sh.program("kernel k(steps: i32, out s: i32) { s = steps; }")
    sh.fails(f"hpkc run k.hpk steps={typed}", f"`steps` is i32, which cannot hold {typed}")


def test_a_bad_index_in_the_data(sh, device):
    np.save("at", [4, 77, 2])
    assert sh.fails(f"{RUN} --device {device}", "`x`", "77").startswith("k.hpk:2:")


def test_too_little_memory(sh, device):
    sh.program("kernel k(out y: f32[N]) { y[i] = y[i64(y[i])]; }")
    run = f"hpkc run k.hpk --device {device} --out y=y.npy"
    sh.fails(f"{run} N=1000000 --device-memory 1M", "memory", "4000000")
    sh.fails(f"{run} N=1e15", "`y: ", "memory")
    sh.fails(f"{run} N=2e9", "`y: ", "memory", preexec_fn=limit(resource.RLIMIT_AS, 4 << 30))


def test_too_little_memory_for_a_temporary(sh, device):
    sh.program("kernel k(n: i64, out y: f32[1]) { var t: f32[n]; t[i] = i; y[0] = t[i64(y[0])]; }")
    sh.fails(f"hpkc run k.hpk --device {device} n=1e15 --out y=y.npy", "memory")


def test_outputs_are_checked_before_the_run(sh):
    sh.program("kernel k(out y: f32[2]) { while true { y[0] += 1; } }")
    sh.fails("hpkc run k.hpk --out y=y.npy --out y=none/y.npy", "none/y.npy")
    sh.fails("hpkc run k.hpk --out y=y.npy --report none/r.json", "none/r.json")
    os.mkdir("folder.npy")
    sh.fails("hpkc run k.hpk --out y=folder.npy", "folder.npy")


def test_a_failed_write_of_one_file_keeps_the_others(sh):
    sh.fails(RUN.replace("r.json", "/dev/full"), "No space left")
    sh.program("kernel k(out y: f32[2], out z: f32[9000000]) { y = 1; }")
    small_files = limit(resource.RLIMIT_FSIZE, 8 << 20)
    line = "hpkc run k.hpk --device cpu --out y=y.npy --out z=z.npy"
    sh.fails(line, "z.npy", "too large", preexec_fn=small_files)


def test_a_closed_pipe(sh):
    reader, writer = os.pipe()
    os.close(reader)
    sh.fails(RUN, "standard output", stdout=writer)
    os.close(writer)


@pytest.mark.parametrize(
    "line",
    [RUN, "hpkc k.hpk", "hpkc fmt k.hpk", "hpkc devices", "hpkc --version", "hpk-run --help"],
)
def test_standard_output_that_is_full_or_closed(sh, line):
    with open("/dev/full", "w") as full:
        sh.fails(line, "standard output", "No space left", stdout=full)
    sh.fails(line, "standard output", preexec_fn=lambda: os.close(1))


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        (None, "HPK_CLANG"),
        ("#!/bin/sh\nkill -SEGV $$", "SIGSEGV"),
        ("#!/bin/sh\nexit 3", "status 3"),
        ("no program", "cannot run"),
    ],
)
def test_a_clang_that_is_missing_or_broken(sh, script, complaint):
    if script:
        Path("clang").write_text(script)
        Path("clang").chmod(0o755)
    environment = os.environ | {"HPK_CLANG": "./clang", "TMPDIR": os.getcwd()}
    for line in ["hpkc k.hpk --target cpu -o k.so", f"{RUN} --device sim:gfx90a"]:
        sh.fails(line, "clang", complaint, env=environment)


def test_a_parent_that_ignores_its_children(sh):
    line = "hpkc k.hpk --target cpu -o k.so"
    sh(line, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert Path("k.so").read_bytes().startswith(b"\x7fELF")


def test_more_files_than_can_be_open_at_once(sh):
    paths = [Path(f"{number}.hpk") for number in range(40)]
    for path in paths:
        path.write_text("kernel k(out y:f32){y=1;}")
    line = "hpkc fmt -i " + " ".join(map(str, paths))
    sh(line, preexec_fn=limit(resource.RLIMIT_NOFILE, 20))
    assert all("y = 1;" in path.read_text() for path in paths)


def wait_for_draft(process):
    """Returns once the process has opened a file that is not yet in the folder."""
    folder, present = os.getcwd(), os.listdir()
    while process.poll() is None:
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            try:
                path = descriptor.readlink()
            except FileNotFoundError:  # Closed since the listing.
                continue
            if str(path.parent) == folder and path.name not in present:
                return
        time.sleep(0.01)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run(sh, device, stop):
    sh.program("kernel k(out y: f32[2]) { while true { y[0] += 1; } }")
    os.mkdir("scratch")
    before = sh.files()
    process = subprocess.Popen(
        sh.command(f"hpkc run k.hpk --device {device} --out y=y.npy --out y=new.npy"),
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": os.path.abspath("scratch")},
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    )
    try:
        wait_for_draft(process)
        process.send_signal(stop)
        assert f"interrupted by {stop.name}" in process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 1
    assert sh.files() == before
    assert os.listdir("scratch") == []


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("hpkc", "--help"),
        ("hpkc run", "--help"),
        ("hpk-run", "--help"),
        ("hpkc rnu k.hpk", "did you mean `run`"),
        ("hpkc k.hpk x=x.npy", "hpkc run"),
        ("hpkc explain k.hpk --workgroups 64x4,32by8", "`32by8` is not a size"),
        ("hpkc tune", "no program is given"),
        (f"{RUN} --devices 0", "`--devices` takes a whole number"),
        (f"{RUN} --devices 2 --device reference", "cannot be spread"),
        (f"{RUN} --compress x", "NAME=RATE"),
        (f"{RUN} --compress x=7.5", "`lossless` or a whole number"),
        (f"{RUN} --compress x=33", "from 1 to 32"),
        (f"{RUN} --compress at=8", "`--compress at=lossless`"),
        (f"{RUN} --compress scale=8", "no dense array `scale`"),
        (f"{RUN} --devcie cpu", "did you mean `--device`"),
        (f"{RUN} --device", "`--device` needs a value"),
        (f"{RUN} --report --deterministic", "`--report` needs a value"),
        (f"{RUN} --device cup", "did you mean `cpu`"),
        (f"{RUN} --device sim:gfx90", "did you mean"),
        (f"{RUN} --repeat 0", "`--repeat` takes a whole number"),
        (f"{RUN} --threads two", "`--threads` takes a whole number"),
        (f"{RUN} --device-memory lots", "256M"),
        (f"{RUN} --conv winogard", "did you mean `winograd`"),
        (f"{RUN} -D N", "NAME=VALUE"),
        (f"{RUN} scael=2", "did you mean `scale`"),
        (f"{RUN} scale=1,5", "takes a number"),
        (f"{RUN} scale=1 scale=2", "given twice"),
        (f"{RUN} N=-1", "at least 0"),
        (f"{RUN} z.npy", "NAME=FILE"),
        (f"{RUN} y=z.npy", "`inout` to read it, or save it with `--out y=FILE`"),
        (f"{RUN} --out x=z.npy", "its outputs are y, n"),
        (f"{RUN} --out Y=z.npy", "`Y` is not an output"),
        (f"{RUN} --out y=z.txt", ".npy or .png"),
        (f"{RUN} --out n=./y.npy", "overwrite another output"),
        (f"{RUN} --report x.npy", "overwrite the input `x`"),
        (f"{RUN} --report k.hpk", "overwrite the program"),
    ],
)
def test_wrong_usage(sh, line, complaint):
    sh.fails(line, complaint, status=2)


@pytest.mark.parametrize("command", ["run", "check"])
def test_imports_and_targets_are_not_overwritten(sh, command):
    Path("tools.hpk").write_text("const ONE = 1;")
    Path("gpu.json").write_text('{"version": 1, "base": "gfx90a", "name": "mine"}')
    sh.program('import "tools.hpk";\nkernel k(out n: i32) { n = ONE; }')
    line = f"hpkc {command} k.hpk --device sim:gpu.json"
    sh.fails(f"{line} --report tools.hpk", "overwrite a source", status=2)
    sh.fails(f"{line} --trace gpu.json", "overwrite the description of the target", status=2)


def test_a_damaged_target_is_no_wrong_usage(sh):
    Path("gpu.json").write_text('{"version": 1')
    sh.program("kernel k(out n: i32) { n = 1; }")
    sh.fails("hpkc k.hpk --target gpu.json", "gpu.json")
    sh.fails("hpkc run k.hpk --device sim:gpu.json", "gpu.json")
