"""Looking into the folder that `robustcmp run` wrote."""

import json
from pathlib import Path

import robustcmp

COPIES = ["-b", "copy", "-a", "Elements{io}[pow2]=[20,26]"]  # 8 us, and over 100 us


def paired_runs(folder="out", program=""):
    programs = json.loads(Path(folder, "manifest.json").read_text())["programs"]
    return next(one["runs"] for one in programs if one["name"] == program)


def statuses(folder="out"):
    return [(row.status, row.cmp.runs) for row in robustcmp.compare(folder).rows]
