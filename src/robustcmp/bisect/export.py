"""The JSON of `robustcmp bisect`, which is written for other programs and never read."""

from dataclasses import replace

from robustcmp._version import __version__
from robustcmp.bisect.outcome import BisectOutcome
from robustcmp.findings.finding import as_documents
from robustcmp.support.escaping import json_text
from robustcmp.support.plain import to_plain

FORMAT = "robustcmp-bisection"
VERSION = 1


def to_json(outcome: BisectOutcome) -> str:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "robustcmp_version": __version__,
        "headline": outcome.headline,
        **to_plain(replace(outcome, culprits=())),
        "culprits": [
            to_plain(replace(culprit, findings=()))
            | {"findings": as_documents(culprit.findings, culprit.rows)}
            for culprit in outcome.culprits
        ],
    }
    return json_text(document, indent=1) + "\n"
