"""Runs clang-tidy on each source file of a finished build, unless it has passed as it is now.

    tidy.py BUILD_DIR CACHE_DIR

A pass is remembered under a hash of the tool, its settings, the compile command and every file
that the compiler read. The checkout's own path is left out, so that clones share their passes.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def files_read(build: Path) -> dict[str, list[Path]]:
    """What the compiler read for each object file, as ninja recorded it."""
    records = (
        text.splitlines() for text in output_of("ninja", "-C", build, "-t", "deps").split("\n\n")
    )
    return {
        lines[0].partition(": #deps")[0]: [build / line.strip() for line in lines[1:]]
        for lines in records
        if lines and lines[0].endswith("(VALID)")
    }


def fingerprint(settings: str, command: str, files: list[Path]) -> str:
    # A precompiled header differs from build to build, and its sources are listed as well.
    contents = [f"{file} {digest(file)}" for file in files if file.suffix != ".pch"]
    text = "\n".join([settings, command, *contents]).replace(str(ROOT), "")
    return hashlib.sha256(text.encode()).hexdigest()


def passes(build: Path, source: Path, stamp: Path | None) -> bool:
    result = subprocess.run([TIDY, "--quiet", "-p", build, source], capture_output=True, text=True)
    if result.returncode != 0:
        print(f"{source}:\n{result.stdout}{result.stderr}", flush=True)
    elif stamp:
        stamp.touch()
    return result.returncode == 0


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    configs = sorted(ROOT.glob("**/.clang-tidy"))
    settings = output_of(TIDY, "--version") + "".join(f"{c} {digest(c)}" for c in configs)
    read = files_read(build)

    stamps: dict[Path, Path | None] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]), shlex.split(entry["command"])
        if not source.is_relative_to(build):
            files = read.get(words[words.index("-o") + 1])
            stamps[source] = (
                cache / fingerprint(settings, entry["command"], files) if files else None
            )

    due = [source for source, stamp in stamps.items() if not (stamp and stamp.exists())]
    print(f"clang-tidy: checking {len(due)} of {len(stamps)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(build, source, stamps[source]), due))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
