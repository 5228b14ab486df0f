#!/usr/bin/python3
"""Times the simulator on kernels that hpkc makes, and holds their results against NumPy's."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
ONE_PASS = """kernel stencil(u: f32[M, N] boundary periodic, out y: f32[M, N]) {
  y[i, j] = 0.2 * (u[i, j] + u[i-1, j] + u[i+1, j] + u[i, j-1] + u[i, j+1]);
}"""
TIME_LOOP = """kernel stencil(inout y: f32[M, N] boundary periodic, steps: i32) {
  repeat steps {
    y[i, j] = 0.2 * (y[i, j] + y[i-1, j] + y[i+1, j] + y[i, j-1] + y[i, j+1]);
  }
}"""
PRODUCT = """kernel product(a: T[M, K], b: T[K, N], out y: f32[M, N]) {
  y[i, j] = sum(k in 0..K: a[i, k] * b[k, j]);
}"""

Array = NDArray[Any]


def report_of(device: str, source: str, inputs: dict[str, Array], expected: Array) -> Any:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "k.hpk").write_text(source)
        for key, array in inputs.items():
            np.save(folder / key, array)
        command = [str(ROOT / "build/bin/hpkc"), "run", "k.hpk", "--device", device]
        command += [f"{key}={key}.npy" for key in inputs]
        command += ["--out", "y=out.npy", "--repeat", "3", "--report", "report.json"]
        subprocess.run(command, cwd=folder, check=True)
        np.testing.assert_allclose(np.load(folder / "out.npy"), expected, rtol=1e-4)
        return json.loads((folder / "report.json").read_text())


def time_stencil(device: str, side: int, steps: int) -> None:
    expected = start = np.random.default_rng(1).random((side, side), np.float32)
    for _ in range(steps):
        neighbours = [np.roll(expected, shift, axis) for shift in (-1, 1) for axis in (0, 1)]
        expected = np.sum([expected, *neighbours], axis=0) / 5
    if steps == 1:
        report = report_of(device, ONE_PASS, {"u": start}, expected)
    else:
        inputs: dict[str, Array] = {"y": start, "steps": np.array(steps, "i4")}
        report = report_of(device, TIME_LOOP, inputs, expected)
    rate = side**2 * steps / report["seconds"] / 1e6
    print(f"| a 5-point f32 stencil, {side}² x {steps} | {rate:.0f} million cells a second |")


def time_product(device: str, side: int, bits: int) -> None:
    a, b = np.random.default_rng(1).random((2, side, side)).astype(f"float{bits}")
    report = report_of(device, PRODUCT, {"a": a, "b": b}, a.astype("f8") @ b.astype("f8"))
    rate = 2 * side**3 / report["seconds"] / 1e9
    print(f"| a product of f{bits} matrices, {side}³ | {rate:.1f} Gflop/s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="gfx90a")
    device = f"sim:{parser.parse_args().target}"
    print("| Kernel | Speed |\n|---|---|")
    time_stencil(device, 2048, 1)
    time_stencil(device, 1024, 16)
    time_product(device, 768, 16)
    time_product(device, 768, 32)


if __name__ == "__main__":
    main()
