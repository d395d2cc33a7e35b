"""From each side's inputs and a request to one report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from robustcmp.compare.groups import Progress, compare_group
from robustcmp.compare.pairing import suggestions
from robustcmp.compare.pairing.across import Across
from robustcmp.compare.pairing.policies import idle_warnings
from robustcmp.compare.pairs import ReportPart
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical, rule_of
from robustcmp.errors import RobustcmpError
from robustcmp.model.reasons import Fault
from robustcmp.model.rows import Unmatched
from robustcmp.readers.inputs import (
    FileGroup,
    Input,
    group_files,
    holds_rounds,
    rename_files,
    title_of,
)
from robustcmp.support import units
from robustcmp.support.execution import collector_paused, map_in_processes, usable_jobs
from robustcmp.support.frozen import FrozenDict


@collector_paused()
def compare_inputs(
    ref: Sequence[Input], cmp: Sequence[Input], request: Request, progress: Progress | None = None
) -> Report:
    """Each input is a file, a folder or results in memory. Several are repeated runs."""
    report = make_report(_compare_sides(ref, cmp, request, progress), request)
    return replace(report, ref_paths=(*map(title_of, ref),), cmp_paths=(*map(title_of, cmp),))


def _compare_sides(
    ref: Sequence[Input], cmp: Sequence[Input], request: Request, progress: Progress | None
) -> ReportPart:
    across = None if request.settings.across is None else Across.parse(request.settings.across)
    if bool(cmp) == bool(across):
        raise RobustcmpError("give two sides to compare, or one side and an axis to compare across")
    if folder := next((x for x in (*ref, *cmp) if isinstance(x, Path) and holds_rounds(x)), None):
        raise RobustcmpError(
            f"{folder}: holds both sides of a `robustcmp run`; give it alone, or name its results"
        )
    if len(ref) > 1 or len(cmp) > 1:
        require_statistical(request.settings, "judging repeated runs")
    total = ReportPart()
    groups = _choose_files(group_files(ref, cmp), request, total)
    for part in _compare_groups(groups, request, progress):
        total.add(part)
    selection = request.selection.among(total.catalogue)
    if selection != request.selection and len(groups) > 1:
        # A name that one file took for a glob has turned out to be exact in another.
        return _compare_sides(ref, cmp, request._replace(selection=selection), None)
    if not total.errors:
        selection.require_matches(total.catalogue)
        if across:
            across.require_matches(total.catalogue)
    return total


def _choose_files(groups: list[FileGroup], request: Request, total: ReportPart) -> list[FileGroup]:
    groups = rename_files(groups, request.renames, total.used)
    request.selection.require_files([group.name for group in groups])
    chosen = []
    for group in groups:
        if request.selection.accepts_file(group.name):
            chosen.append(group)
        else:
            total.pass_over(group.name, request)
    return chosen


def make_report(part: ReportPart, request: Request) -> Report:
    hint = _pairing_hint(part, request)
    if not part.rows:
        raise RobustcmpError("; ".join([_why_no_rows(part, request), *hint]))
    used = part.used | part.excused
    unused = request.renames.idle_warnings(used) | idle_warnings(request.policies, used)
    warnings = [
        *request.warnings,
        *_timing_hint(part, request),
        *hint,
        *unused.values(),
        *part.warnings,
    ]
    if not rule_of(request.settings).is_statistical:  # NVBench's displays have no section for them.
        warnings += _one_sided_warnings(part.unmatched)
    captions = request.renames.captions() | {one: one.caption for one in request.policies}
    return Report(
        rows=tuple(part.rows),
        unmatched=tuple(part.unmatched),
        warnings=tuple(dict.fromkeys(warnings)),
        errors=tuple(part.errors),
        settings=request.settings,
        ignored=part.ignored,
        applied=tuple(text for key, text in captions.items() if key in part.used),
        unused=FrozenDict(unused),
    )


def _pairing_hint(part: ReportPart, request: Request) -> list[str]:
    if not part.unmatched or not rule_of(request.settings).is_selectable:
        return []  # The command that has such a rule lacks the options to suggest.
    found = part.suggestions + suggestions.for_files(part.unmatched)
    return [suggestions.sentence(found)] if found else []


def _timing_hint(part: ReportPart, request: Request) -> list[str]:
    """For a comparison in which no state has the chosen time on both sides."""
    if any(row.change is not None for row in part.rows):
        return []
    timing = request.settings.timing
    if timing != "gpu" and not any(row.cmp.fault is Fault.THREW for row in part.rows):
        raise RobustcmpError(f"nothing to compare: no state has a {timing} time on both sides")
    if timing == "gpu" and part.has_batch_times and rule_of(request.settings).is_selectable:
        return ["no state has a cold time on both sides; `--timing batch` compares the batch times"]
    return []


def _one_sided_warnings(entries: Iterable[Unmatched]) -> Iterator[str]:
    groups: dict[tuple[str, str | None, str, str], list[str]] = {}
    for one in entries:
        groups.setdefault((one.side, one.file, one.benchmark, one.message), []).append(one.state)
    for (side, file, benchmark, cause), states in groups.items():
        yield (
            f"{file}: left out {units.count(len(states), 'state')} of {benchmark} on the {side} "
            f"side, from {states[0]!r} on: {cause}"
        )


def _why_no_rows(part: ReportPart, request: Request) -> str:
    if part.errors:
        return "; ".join(part.errors)
    if part.unmatched:
        first = part.unmatched[0]
        return (
            "nothing to compare: no state is on both sides; "
            f"for {first.benchmark!r} in {first.file}, {first.message}"
        )
    if part.ignored:
        return "nothing to compare: the policies ignore every state"
    if request.selection:
        return "nothing to compare: no state passes all the filters together"
    return f"nothing to compare: {next(iter(part.warnings), 'the results hold no states')}"


def _compare_groups(
    groups: Sequence[FileGroup], request: Request, progress: Progress | None
) -> Iterator[ReportPart]:
    jobs = usable_jobs(request.jobs, len(groups))
    advance = progress and (lambda share: progress(share / len(groups)))
    # Only in this process can a group tell how far it has come.
    compare = partial(compare_group, request=request, progress=advance if jobs == 1 else None)
    for part in map_in_processes(compare, groups, jobs):
        if advance and jobs > 1:
            advance(1)
        yield part
