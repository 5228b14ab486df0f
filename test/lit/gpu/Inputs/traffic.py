"""Prints, from a report of sim, the traffic of all kernels: traffic.py REPORT UPDATES LIMIT."""

import json
import sys
from pathlib import Path

kernels = json.loads(Path(sys.argv[1]).read_text())["kernels"]
moved, cycles, conflicts = (
    sum(kernel[counter] for kernel in kernels)
    for counter in ("global_bytes", "lds_cycles", "lds_conflict_cycles")
)
per_update = moved / float(sys.argv[2])
print(f"{per_update:.2f} bytes an update, and {conflicts} conflicts in {cycles} cycles of LDS")
sys.exit(per_update > float(sys.argv[3]) or conflicts >= 0.05 * cycles)
