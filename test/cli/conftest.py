"""Runs hpkc and hpk-run as a user does, in an empty folder."""

import subprocess
from pathlib import Path

import numpy as np
import pytest


class Shell:
    def __init__(self, programs):
        self.programs = programs

    def command(self, line):
        program, *words = line.split()
        return [str(self.programs / program), *words]

    def __call__(self, line, status=0, **options):
        """Runs a line of words without spaces in them, and checks its exit status."""
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            self.command(line), stderr=subprocess.PIPE, text=True, timeout=300, **options
        )
        assert done.returncode == status, f"{line}\n{done.stdout}\n{done.stderr}"
        return done

    def fails(self, line, *parts, status=1, **options):
        """Checks that a line fails, says all of `parts`, and leaves every file as it was."""
        before = self.files()
        message = self(line, status, **options).stderr
        for part in parts:
            assert part in message
        assert self.files() == before
        return message

    @staticmethod
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    @staticmethod
    def program(text, **arrays):
        """Writes k.hpk, and NAME.npy for each array."""
        Path("k.hpk").write_text(text)
        for name, array in arrays.items():
            np.save(name, array)


@pytest.fixture
def sh(hpk_bin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(hpk_bin)


@pytest.fixture(params=["cpu", "sim:gfx90a", "reference"])
def device(request):
    return request.param
