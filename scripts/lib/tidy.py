"""Runs clang-tidy on each source file of a finished build, unless it has passed as it is now.

    tidy.py BUILD_DIR CACHE_DIR

A pass is remembered under a hash of the tool, its settings, the compile command and every file
that the compiler read. The checkout's own path is left out, so that clones share their passes.

Most of the time goes into headers, so neighbours that are compiled alike are checked as one text.
If that fails, perhaps because their private names clash, each half is checked, down to one file.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-22"
MOST_IN_A_BATCH = 8


@dataclass
class Source:
    path: Path
    flags: tuple[str, ...]
    #: None if the build has no record of what the file reads.
    stamp: Path | None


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


def check_as_one(build: Path, batch: list[Source]) -> subprocess.CompletedProcess[str]:
    """The text stands in for the first file, and so gets its flags and settings."""
    first = str(batch[0].path)
    with tempfile.TemporaryDirectory() as folder:
        text, overlay = Path(folder, "batch"), Path(folder, "overlay.json")
        text.write_bytes(b"\n".join(source.path.read_bytes() for source in batch))
        entry = {"type": "file", "name": first, "external-contents": str(text)}
        overlay.write_text(
            json.dumps({"version": 0, "use-external-names": False, "roots": [entry]})
        )
        command = [TIDY, "--quiet", f"-p={build}", f"--vfsoverlay={overlay}", first]
        return subprocess.run(command, capture_output=True, text=True)


def passes(build: Path, batch: list[Source]) -> bool:
    result = check_as_one(build, batch)
    if result.returncode == 0:
        for source in batch:
            if source.stamp:
                source.stamp.touch()
        return True
    if len(batch) == 1:
        print(f"{batch[0].path}:\n{result.stdout}{result.stderr}", flush=True)
        return False
    half = len(batch) // 2
    return passes(build, batch[:half]) & passes(build, batch[half:])


def batches_of(sources: list[Source]) -> list[list[Source]]:
    alike = defaultdict(list)
    for source in sources:
        alike[source.path.parent, source.flags].append(source)
    return [
        group[first : first + MOST_IN_A_BATCH]
        for group in alike.values()
        for first in range(0, len(group), MOST_IN_A_BATCH)
    ]


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    configs = sorted(ROOT.glob("**/.clang-tidy"))
    settings = output_of(TIDY, "--version") + "".join(f"{c} {digest(c)}" for c in configs)
    read = files_read(build)

    sources: dict[Path, Source] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path, words = Path(entry["file"]), shlex.split(entry["command"])
        if not path.is_relative_to(build):
            output = words.index("-o")
            files = read.get(words[output + 1])
            stamp = cache / fingerprint(settings, entry["command"], files) if files else None
            sources[path] = Source(path, tuple(words[:output]), stamp)

    due = [source for source in sources.values() if not (source.stamp and source.stamp.exists())]
    print(f"clang-tidy: checking {len(due)} of {len(sources)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(passes, build), batches_of(due)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
