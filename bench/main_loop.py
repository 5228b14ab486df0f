#!/usr/bin/env python3
"""Reads AMD assembly, and tells how busy each kernel's main loop keeps the matrix cores.

    hpkc layer.hpk --target gfx90a --emit asm -o layer.s && bench/main_loop.py layer.s

The main loop is the one with the most matrix cycles. Cycles are modelled for one wave that takes
every branch and never waits for memory; README.md has the model.
"""

import argparse
import json
import re
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from typing import NamedTuple

# Multiply-adds a cycle on one SIMD, by the factors' type, and the types whose instructions let
# vector work run meanwhile. These are the figures of docs/targets.md.
TWO_BYTES = ("f16", "bf16")
RATES: dict[str, tuple[dict[str, int], tuple[str, ...]]] = {
    "gfx908": ({"f16": 128, "f32": 32}, ("f16", "f32")),
    "gfx90a": ({"f16": 128, "bf16": 128, "f32": 32, "f64": 32}, (*TWO_BYTES, "f32")),
    "gfx942": ({"f16": 256, "bf16": 256, "xf32": 128, "f32": 32, "f64": 32}, (*TWO_BYTES, "xf32")),
    "gfx950": ({"f16": 256, "bf16": 256, "f32": 32, "f64": 16}, TWO_BYTES),
    "gfx11": ({"f16": 128, "bf16": 128}, ()),
    "gfx12": ({"f16": 256, "bf16": 256}, ()),
}
MATRIX = re.compile(r"v_(?:mfma|wmma)_f\d+_(\d+)x(\d+)x(\d+)_?(b?f16|x?f32|f64)")
QUARTER_RATE = re.compile(r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_|v_mul_(lo|hi)_[iu]32|v_mad_[iu]64")
GLOBAL = re.compile(r"(global|buffer|flat|scratch)_(load|store|atomic)")
WAIT_FOR_LOADS = re.compile(r"vmcnt\((\d+)\)|s_wait_loadcnt (0x\w+)|s_wait_loadcnt_dscnt (0x\w+)")


class Instruction(NamedTuple):
    text: str
    kind: str
    # For which the wave issues nothing else, and for which the matrix core is busy.
    issue_cycles: int
    matrix_cycles: int = 0


@dataclass
class Report:
    kernel: str
    registers: int
    scratch_bytes: int
    lds_bytes: int
    waves_per_simd: int
    instructions: dict[str, int]
    matrix_cycles: int
    issue_cycles: int
    share: float
    share_if_overlapped: float
    global_loads: int
    loads_ahead: int
    least_cover_cycles: int


def classify(text: str, architecture: str) -> Instruction:
    # A SIMD of CDNA takes four cycles for a wave of 64 lanes, and one of RDNA one for 32.
    slot = 4 if architecture.startswith("gfx9") else 1
    if product := MATRIX.match(text):
        known = [row for name, row in RATES.items() if architecture.startswith(name)]
        if not known or product[4] not in known[0][0]:
            raise ValueError(f"the timing of {product[0]} on {architecture} is not known")
        rates, overlapping = known[0]
        cycles = int(product[1]) * int(product[2]) * int(product[3]) // rates[product[4]]
        return Instruction(text, "matrix", slot if product[4] in overlapping else cycles, cycles)
    if text.startswith("v_"):
        return Instruction(text, "vector", 4 * slot if QUARTER_RATE.match(text) else slot)
    if text.startswith("s_nop"):
        return Instruction(text, "wait", slot * (int(text.split()[1], 0) + 1))
    if text.startswith(("s_wait", "s_barrier", "s_delay_alu", "s_clause")):
        return Instruction(text, "wait", slot)
    kind = "global" if GLOBAL.match(text) else "lds" if text.startswith("ds_") else "scalar"
    return Instruction(text, kind, slot)


def find_loops(body: str, architecture: str) -> list[list[Instruction]]:
    """Each loop's own instructions from its header on, as LLVM's comments on blocks group them."""
    loops: dict[str, list[Instruction]] = {}
    starts: dict[str, int] = {}
    for block in re.split(r"^(?=\.LBB\w+:|; %bb\.\d+:)", body, flags=re.MULTILINE):
        if member := re.search(r"in Loop: Header=(\w+)", block):
            name = member[1]
        elif "Loop Header:" in block:
            name = block[len(".L") : block.index(":")]
            starts[name] = len(loops.get(name, []))
        else:
            continue
        lines = re.findall(r"^\s+([a-z][^;\n]*)", block, flags=re.MULTILINE)
        loops.setdefault(name, []).extend(classify(line.strip(), architecture) for line in lines)
    return [loops[name][start:] + loops[name][:start] for name, start in starts.items()]


def cover_of_loads(loop: list[Instruction], architecture: str) -> list[int]:
    """For each global load, the matrix cycles between its issue and the wait for it."""
    covers = []
    in_flight: list[tuple[int, bool]] = []
    clock = 0
    for trip in range(3):
        for instruction in loop:
            clock += instruction.matrix_cycles
            is_load = "_load" in instruction.text
            # Before gfx10, stores share the counter of loads.
            if instruction.kind == "global" and (is_load or architecture.startswith("gfx9")):
                in_flight.append((clock, is_load and trip == 0))
            elif wait := WAIT_FOR_LOADS.search(instruction.text):
                allowed = int(wait[3], 0) >> 8 if wait[3] else int(wait[1] or wait[2], 0)
                while len(in_flight) > allowed:
                    issued, counts = in_flight.pop(0)
                    covers += [clock - issued] * counts
    return covers + [clock - issued for issued, counts in in_flight if counts]


def report_kernel(name: str, text: str, architecture: str) -> Report:
    def figure(*labels: str) -> int:
        found = (re.search(rf"; {label}: (\d+)", text) for label in labels)
        return next((int(match[1]) for match in found if match), 0)

    def matrix_cycles(loop: list[Instruction]) -> int:
        return sum(instruction.matrix_cycles for instruction in loop)

    loops = find_loops(text.split(".Lfunc_end")[0], architecture)
    loop = max(loops, key=lambda loop: (matrix_cycles(loop), len(loop)), default=[])
    matrix = matrix_cycles(loop)
    one_after_another = sum(max(one.issue_cycles, one.matrix_cycles) for one in loop)
    overlapped = max(matrix, sum(one.issue_cycles for one in loop))
    covers = cover_of_loads(loop, architecture)
    return Report(
        kernel=name,
        registers=figure("TotalNumVgprs", "NumVgprs"),
        scratch_bytes=figure("ScratchSize"),
        lds_bytes=figure("LDSByteSize"),
        waves_per_simd=figure("Occupancy"),
        instructions=dict(sorted(Counter(one.kind for one in loop).items())),
        matrix_cycles=matrix,
        issue_cycles=one_after_another,
        share=matrix / max(one_after_another, 1),
        share_if_overlapped=matrix / max(overlapped, 1),
        global_loads=len(covers),
        loads_ahead=sum(cover > 0 for cover in covers),
        least_cover_cycles=min(covers, default=0),
    )


def report_kernels(assembly: str) -> list[Report]:
    target = re.search(r'\.amdgcn_target "amdgcn-amd-amdhsa--(gfx\w+)', assembly)
    if not target:
        raise ValueError("this is not assembly for an AMD GPU")
    parts = re.split(r"^([\w.$]+): *; @.*$", assembly, flags=re.MULTILINE)
    return [
        report_kernel(name, text, target[1])
        for name, text in zip(parts[1::2], parts[2::2], strict=True)
        if f".amdhsa_kernel {name}" in text
    ]


def describe(report: Report) -> str:
    head = (
        f"{report.kernel}: {report.registers} registers, {report.scratch_bytes} bytes of scratch, "
        f"{report.lds_bytes} of LDS, {report.waves_per_simd} waves a SIMD"
    )
    if report.matrix_cycles == 0:
        return f"{head}\n  no loop has matrix instructions"
    counts = ", ".join(f"{count} {kind}" for kind, count in report.instructions.items())
    return (
        f"{head}\n  main loop: {counts}\n"
        f"  matrix cycles: {report.matrix_cycles} of {report.issue_cycles}, {report.share:.0%}; "
        f"{report.share_if_overlapped:.0%} if all overlaps that may\n"
        f"  global loads ahead of products: {report.loads_ahead} of {report.global_loads}, "
        f"each by {report.least_cover_cycles} matrix cycles or more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("assembly", type=argparse.FileType(), help="a file, or - for the input")
    parser.add_argument("--json", action="store_true", help="print a list of objects")
    arguments = parser.parse_args()
    try:
        reports = report_kernels(arguments.assembly.read())
    except ValueError as error:
        sys.exit(f"{arguments.assembly.name}: error: {error}")
    if arguments.json:
        print(json.dumps([asdict(report) for report in reports], indent=2))
    else:
        print("\n".join(map(describe, reports)))


if __name__ == "__main__":
    main()
