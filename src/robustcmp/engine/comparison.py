"""From paths and a request to one outcome."""

import signal
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from robustcmp.conclusions.outcome import Outcome
from robustcmp.engine.groups import PartialOutcome, Progress, compare_group
from robustcmp.errors import RobustcmpError
from robustcmp.model.rows import Unmatched
from robustcmp.pairing.filters import require_axes
from robustcmp.pairing.inputs import FileGroup, group_files
from robustcmp.pairing.states import Across
from robustcmp.rules.registry import require_statistical, rule_of
from robustcmp.rules.request import Request
from robustcmp.stored.run_folder import holds_rounds
from robustcmp.support import units
from robustcmp.support.garbage import collector_paused, keep_freed_memory

_GROUPS_PER_JOB = 8  # with fewer, starting a process costs more than it saves


@collector_paused()
def run_request(
    ref: Sequence[Path], cmp: Sequence[Path], request: Request, progress: Progress | None = None
) -> Outcome:
    across = None if request.settings.across is None else Across.parse(request.settings.across)
    if len(ref) == 1 and not cmp and not across:
        from robustcmp.engine.ledger import judge_folder  # few comparisons need it

        require_statistical(request.settings, "judging a run folder")
        return make_outcome(*judge_folder(ref[0], request))
    if bool(cmp) == bool(across):
        raise RobustcmpError("give two sides to compare, or one side and an axis to compare across")
    if folder := next(filter(holds_rounds, [*ref, *cmp]), None):
        raise RobustcmpError(
            f"{folder}: holds both sides of a `robustcmp run`; give it alone, or name its results"
        )
    if len(ref) > 1 or len(cmp) > 1:
        require_statistical(request.settings, "judging repeated runs")
    total = PartialOutcome()
    for part in _compare_groups(group_files(ref, cmp), request, progress):
        total.rows += part.rows
        total.unmatched += part.unmatched
        total.warnings += part.warnings
        total.errors += part.errors
        total.catalogue |= part.catalogue
    if not total.errors:
        request.selection.require_matches(total.catalogue)
        if across:
            require_axes((across.ref, across.cmp), [axis for _, axis in total.catalogue if axis])
    return make_outcome(total, request)


def make_outcome(part: PartialOutcome, request: Request) -> Outcome:
    if not part.rows:
        raise RobustcmpError(_why_no_rows(part, request))
    if request.settings.timing != "gpu" and all(row.change is None for row in part.rows):
        raise RobustcmpError(
            f"nothing to compare: no state has a {request.settings.timing} time on both sides"
        )
    warnings = [*request.warnings, *part.warnings]
    if not rule_of(request.settings).is_statistical:  # only its displays have a section for them
        warnings += _one_sided_warnings(part.unmatched)
    return Outcome(
        rows=tuple(part.rows),
        unmatched=tuple(part.unmatched),
        warnings=tuple(dict.fromkeys(warnings)),
        errors=tuple(part.errors),
        settings=request.settings,
    )


def _one_sided_warnings(entries: Iterable[Unmatched]) -> Iterator[str]:
    groups: dict[tuple[str, str | None, str, str], list[str]] = {}
    for one in entries:
        groups.setdefault((one.side, one.file, one.benchmark, one.message), []).append(one.state)
    for (side, file, benchmark, cause), states in groups.items():
        yield (
            f"{file}: left out {units.count(len(states), 'state')} of {benchmark} on the {side} "
            f"side, from {states[0]!r} on: {cause}"
        )


def _why_no_rows(part: PartialOutcome, request: Request) -> str:
    if part.errors:
        return "; ".join(part.errors)
    if part.unmatched:
        first = part.unmatched[0]
        return (
            "nothing to compare: no state is on both sides; "
            f"for {first.benchmark!r} in {first.file}, {first.message}"
        )
    if request.selection:
        return "nothing to compare: no state passes all the filters together"
    return f"nothing to compare: {next(iter(part.warnings), 'the results hold no states')}"


def _compare_groups(
    groups: Sequence[FileGroup], request: Request, progress: Progress | None
) -> Iterator[PartialOutcome]:
    if not isinstance(request.jobs, int) or request.jobs < 1:
        raise RobustcmpError(f"jobs must be a whole number from 1 up, not {request.jobs!r}")
    keep_freed_memory()
    within = progress and (lambda share: progress(share / len(groups)))
    jobs = min(request.jobs, len(groups) // _GROUPS_PER_JOB)
    if jobs < 2:
        yield from (compare_group(group, request, within) for group in groups)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # Ctrl-C reaches the whole process group; only this process should act on it.
    pool = ProcessPoolExecutor(jobs, None, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        for part in pool.map(partial(compare_group, request=request), groups, chunksize=2):
            if within:
                within(1)
            yield part
    except BrokenExecutor:
        raise RobustcmpError("a worker process died, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
