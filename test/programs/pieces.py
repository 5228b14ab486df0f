"""Runs a program in pieces: streamed under a limit, spread over devices, or both."""

import json
import re
from dataclasses import replace

from runner import RunError


def with_report(run, program, inputs, outputs, options=()):
    report = run.folder / "report.json"
    results = replace(run, run_options=("--report", report, *options))(program, inputs, outputs)
    return results, json.loads(report.read_text())


def under_limit(run, program, inputs, outputs, limit, options=()):
    """A limit that is too small must be answered with a larger one, and that must do in the end."""
    # Ranks name one shortage at a time.
    for _ in range(40):
        try:
            results, report = with_report(
                run, program, inputs, outputs, ("--device-memory", limit, *options)
            )
        except RunError as error:
            if hint := re.search(r"--device-memory (\d+)", str(error)):
                if int(hint[1]) <= limit:
                    raise
                limit = int(hint[1])
            elif whole := re.search(r"`\w+` needs (\d+) bytes", str(error)):
                limit += int(whole[1])
            else:
                raise
            continue
        assert report["peak_device_bytes"] <= limit
        return results, report
    raise AssertionError(f"even {limit} bytes are too few")
