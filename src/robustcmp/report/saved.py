"""Reports stored as JSON."""

import json
from dataclasses import asdict, fields
from typing import Any

from robustcmp._version import __version__
from robustcmp.report.core import Report
from robustcmp.rows import Row, Side

FORMAT = "robustcmp-report"
VERSION = 1


def to_json(report: Report) -> str:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "robustcmp_version": __version__,
        "settings": asdict(report.settings),
        "headline": report.headline,
        "counts": report.counts,
        "geometric_mean_change": report.geometric_mean_change,
        "rows": report.rows,
        "unmatched": [asdict(entry) for entry in report.unmatched],
        "warnings": report.warnings,
        "errors": report.errors,
    }
    return json.dumps(document, indent=1, allow_nan=False, default=stored_fields) + "\n"


def stored_fields(record: Row | Side) -> dict[str, Any]:
    names = (field.name for field in fields(record))
    return {name: getattr(record, name) for name in names if not name.startswith("_")}
