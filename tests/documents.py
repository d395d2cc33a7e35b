"""Editing a result file's JSON, as other tools and other eras of NVBench would."""

import json
from contextlib import contextmanager


@contextmanager
def edited(path):
    document = json.loads(path.read_text(encoding="utf-8"))
    yield document
    path.write_text(json.dumps(document), encoding="utf-8")


def states_of(document):
    return [state for benchmark in document["benchmarks"] for state in benchmark["states"]]


def fields_of(document, tag_part, name="value"):
    """The named values called `name`, in every summary whose tag holds `tag_part`."""
    return [
        field
        for state in states_of(document)
        for summary in state["summaries"] or ()
        if tag_part in summary["tag"]
        for field in summary["data"]
        if field["name"] == name
    ]


def set_fields(path, tag_part, value, name="value"):
    with edited(path) as document:
        for field in fields_of(document, tag_part, name):
            field["value"] = value


def drop_tags(path, *tag_parts):
    with edited(path) as document:
        for state in states_of(document):
            state["summaries"] = [
                summary
                for summary in state["summaries"]
                if not any(part in summary["tag"] for part in tag_parts)
            ]


def statuses(report):
    return [row.status for row in report.rows]
