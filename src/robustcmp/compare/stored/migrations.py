"""Older versions of the report said only in words what later versions hold as fields."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from robustcmp.model.reasons import Absence, Fault
from robustcmp.model.rows import Row, Status, Unmatched

_ABSENCES = {
    "no such file": Absence.FILE,
    "no such benchmark": Absence.BENCHMARK,
    "no such state": Absence.STATE,
    "this state only on another device": Absence.DEVICE,
    "fewer repeats": Absence.REPEAT,
    "other axes": Absence.AXES,
}
_FAULTS = {
    "the state was skipped: Unexpected error: ": Fault.THREW,
    "the state was skipped": Fault.SKIPPED,
    "no sample was kept": Fault.NO_SAMPLES,
    "": Fault.UNTIMED,
}
_SKIPPED = "the state was skipped: "
_UNUSED = re.compile(r"(the (?:policy|rename|ignored axis) .*) matches nothing.*", re.DOTALL)
# How the bootstrap rule and the nvbench rule each told why a side had no time.
_SIDE_FIRST = re.compile(
    r"(?:On the reference side, (?P<ref>.*?))?(?:On the compare side, (?P<cmp>.*))?", re.DOTALL
)
_SIDE_LAST = re.compile(
    r"The state was skipped: "
    r"(?:(?P<ref>.*?) \(reference side\)(?:; )?)?(?:(?P<cmp>.*) \(compare side\))?\.?",
    re.DOTALL,
)


def to_version_2(rows: Sequence[Row], unmatched: Sequence[Unmatched], **_: Any) -> dict[str, Any]:
    return {"rows": tuple(map(_with_faults, rows)), "unmatched": tuple(map(_with_lack, unmatched))}


def to_version_3(rows: Sequence[Row], warnings: Sequence[str], **_: Any) -> dict[str, Any]:
    unused = {match[1]: match[0] for match in map(_UNUSED.fullmatch, warnings) if match}
    return {"rows": tuple(map(_with_skip_reasons, rows)), "unused": unused}


def _with_skip_reasons(row: Row) -> Row:
    reasons = {
        name: cause.removeprefix(_SKIPPED).rstrip(". ")
        for name, cause in _causes(row.message).items()
        if cause.startswith(_SKIPPED)
    }
    if row.status is not Status.UNKNOWN or not reasons:
        return row
    ref = replace(row.ref, skip_reason=reasons.get("ref"))
    return replace(row, ref=ref, cmp=replace(row.cmp, skip_reason=reasons.get("cmp")))


def _with_lack(entry: Unmatched) -> Unmatched:
    cause = entry.message.removeprefix("the other side has ")
    found = (lacks for start, lacks in _ABSENCES.items() if cause.startswith(start))
    return replace(entry, lacks=next(found, None))


def _with_faults(row: Row) -> Row:
    if row.status is not Status.UNKNOWN:
        return row
    causes = _causes(row.message)
    sides = {}
    for name, side in ("ref", row.ref), ("cmp", row.cmp):
        if name in causes:
            fault = next(code for start, code in _FAULTS.items() if causes[name].startswith(start))
        elif side.mean is None:
            fault = Fault.NO_SAMPLES if side.samples == 0 else Fault.UNTIMED
        else:
            continue
        sides[name] = replace(side, fault=fault)
    return replace(row, ref=sides.get("ref", row.ref), cmp=sides.get("cmp", row.cmp))


def _causes(message: str) -> dict[str, str]:
    """By side, as the bootstrap rule words them."""
    if message.startswith("On both sides, "):
        return dict.fromkeys(("ref", "cmp"), message.removeprefix("On both sides, "))
    for pattern, start in (_SIDE_FIRST, ""), (_SIDE_LAST, _SKIPPED):
        if match := pattern.fullmatch(message):
            return {side: start + cause for side, cause in match.groupdict().items() if cause}
    return {}
