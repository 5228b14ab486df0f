"""scripts/gpu-check packs a folder that works elsewhere, and that notices a wrong answer."""

import os
import subprocess

import numpy as np
from runner import ROOT


def test_a_moved_pack_checks_and_times_its_cases(hpk_bin, tmp_path):
    pack = [
        ROOT / "scripts" / "gpu-check",
        "pack",
        "--target",
        "gfx90a",
        "--dir",
        tmp_path / "here",
    ]
    subprocess.run([*pack, "life", "hdiff"], check=True, env=os.environ | {"HPK_BIN": str(hpk_bin)})
    folder = (tmp_path / "here").rename(tmp_path / "over there")

    def run():
        command = [folder / "gpu-check", "run", "--device", "sim:gfx90a", "--small"]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        return result.returncode, [line.split() for line in result.stdout.splitlines()[1:]]

    status, rows = run()
    assert (status, [row[:2] for row in rows]) == (0, [["hdiff", "ok"], ["life", "ok"]])
    assert all(float(row[3]) > 0 and row[5] == "sim:gfx90a" for row in rows)

    expected = folder / "cases" / "hdiff" / "expected" / "result.npy"
    np.save(expected, np.load(expected) + 1)
    status, rows = run()
    assert (status, [row[:2] for row in rows]) == (1, [["hdiff", "FAILED"], ["life", "ok"]])
