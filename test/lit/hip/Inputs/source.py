"""Prints the HIP source that EmbedKernels put into the module on standard input."""

import re
import sys

escaped = sys.stdin.read().split('host.source = "')[1].split('"')[0]
print(re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped))
