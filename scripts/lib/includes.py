"""Checks that includes run one way: a folder uses only those on the lines above its own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = """
    runtime/support
    runtime/target runtime/files dsl
    runtime/gpu
    runtime/sim
    runtime/core
    runtime/copy
    runtime/ranks
    runtime/pieces runtime/run
    compiler/model compiler/ir compiler/c
    compiler/analysis compiler/select compiler/import
    compiler/dense
    compiler/stencil compiler/conv compiler/gpu compiler/cpu
    compiler/matrix compiler/blocked compiler/sparse compiler/pieces
    compiler/codec compiler/host
    compiler/hip
    compiler/machine compiler/explain
    compiler
    compiler/prepare
    compiler/tools jit
    python
"""
LEVELS = {
    folder: level for level, line in enumerate(LAYERS.splitlines()) for folder in line.split()
}
# Declarations alone, which every pass needs.
OPEN_TO_ALL = {"compiler/Passes.h", "compiler/Options.h"}
# A call ends by agreeing with its team, and a device that closes drops its pinned buffers.
KNOWN_EXCEPTIONS = {
    ("runtime/core/Call.cpp", "runtime/ranks/Communicator.h"),
    ("runtime/core/Device.cpp", "runtime/copy/Engine.h"),
}


def folder_of(path: str) -> str:
    folders = path.split("/")[:-1]
    return "/".join(folders[: 2 if folders[0] in ("compiler", "runtime") else 1])


def faults() -> Iterator[str]:
    for top in ("runtime", "dsl", "compiler", "jit", "python"):
        for file in sorted((ROOT / top).rglob("*.[ch]*")):
            path = file.relative_to(ROOT).as_posix()
            if file.suffix not in (".h", ".cpp") or "/include/" in path:
                continue
            own = folder_of(path)
            if own not in LEVELS:
                yield f"{path}: error: {own} has no place in scripts/lib/includes.py"
                continue
            for header in re.findall(r'#include "(\w+/.*)"', file.read_text()):
                used = folder_of(header)
                is_allowed = (
                    header in OPEN_TO_ALL or used == own or (path, header) in KNOWN_EXCEPTIONS
                )
                if not is_allowed and LEVELS.get(used, -1) >= LEVELS[own]:
                    yield f"{path}: error: {own} comes before {used}, but includes {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
