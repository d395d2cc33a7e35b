"""Read, pair and judge one group of files. Groups are independent, and keep no samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from robustcmp.engine.sampling import Sampler
from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.model.measurements import Result
from robustcmp.model.rows import Row, Unmatched
from robustcmp.pairing import checks
from robustcmp.pairing.filters import Catalogue
from robustcmp.pairing.inputs import FileGroup
from robustcmp.pairing.states import Across, Pair, index_states, match_states
from robustcmp.readers.registry import read_result
from robustcmp.rules.registry import rule_of
from robustcmp.rules.request import Request
from robustcmp.rules.rows import make_row
from robustcmp.rules.verdict import MeasuredPair

Progress = Callable[[float], None]  # told of each further share of the work that is done
_BATCH_PAIRS = 64
_BATCH_SAMPLES = 200_000


@dataclass(slots=True)
class PartialOutcome:
    """What one group of files adds to the report."""

    rows: list[Row] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    catalogue: Catalogue = field(default_factory=set)


def compare_group(
    group: FileGroup, request: Request, progress: Progress | None = None
) -> PartialOutcome:
    """In a folder, a file that cannot be compared is recorded and stops no other."""
    part = PartialOutcome()
    if request.profile and group.in_folder:
        request = replace(request, profile=replace(request.profile, names_count=True))
    try:
        _compare(group, request, part, progress)
    except RobustcmpError as error:
        if not group.in_folder:
            raise
        return PartialOutcome(errors=[str(error)])
    return part


def read_sides(group: FileGroup, warnings: list[str]) -> tuple[list[Result], list[Result]]:
    """The distinct runs of each side; none where a folder's file is no result on any side."""
    results, strangers = {}, []
    for path in dict.fromkeys([*group.ref, *group.cmp]):
        try:
            results[path] = read_result(path)
        except NotAResultError as error:
            strangers.append(error)
    if strangers and (results or not group.in_folder):
        raise strangers[0]
    if strangers:
        warnings.append(f"{strangers[-1]}; left out")
        return [], []
    ref, ref_repeats = checks.distinct_runs([results[path] for path in group.ref])
    cmp, cmp_repeats = checks.distinct_runs([results[path] for path in group.cmp])
    warnings += [*ref_repeats, *cmp_repeats, *checks.revision_warnings(results.values())]
    warnings += [warning for result in results.values() for warning in result.warnings]
    return ref, cmp


def catalogue_of(runs: Iterable[Result]) -> Catalogue:
    states = (state for run in runs for state in run.states)
    return {(state.benchmark, axis) for state in states for axis in (None, *state.axes)}


def _compare(
    group: FileGroup, request: Request, part: PartialOutcome, progress: Progress | None
) -> None:
    ref, cmp = read_sides(group, part.warnings)
    if request.selection or request.settings.across:
        part.catalogue = catalogue_of([*ref, *cmp])
    if request.settings.across:
        ref, cmp = Across.parse(request.settings.across).split(ref)
    pairs = pair_states(group.name, ref, cmp, request, part)
    part.warnings += checks.thrown_warnings(pairs)
    rule = rule_of(request.settings)
    if rule.is_statistical:
        part.warnings += checks.sample_warnings(pairs, request.settings.timing)
    sampler = Sampler(request.settings.timing, reads_samples=rule.reads_samples)
    for batch in _batches(pairs):
        measured = [
            MeasuredPair(
                group.name, one.occurrence, sampler.measure(one.ref), sampler.measure(one.cmp)
            )
            for one in batch
        ]
        verdicts = [rule.judge(pair, request) for pair in measured]
        part.rows += [
            make_row(a, b, verdict, file=file, occurrence=number, sketches=request.sketches)
            for (file, number, a, b), verdict in zip(measured, verdicts, strict=True)
        ]
        if progress:
            progress(len(batch) / len(pairs))
    part.warnings += sampler.warnings()
    if request.profile:
        part.warnings += request.profile.gaps(group.name, part.rows)


def _batches(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """One step for many pairs at a time is kinder to the CPU's caches than every step for one."""
    batch: list[Pair] = []
    samples = 0
    for pair in pairs:
        batch.append(pair)
        samples += sum([state.times.size for _, state in (*pair.ref, *pair.cmp) if state.times])
        if not 0 <= samples < _BATCH_SAMPLES or len(batch) == _BATCH_PAIRS:
            yield batch
            batch, samples = [], 0
    if batch:
        yield batch


def pair_states(
    file: str, ref: Sequence[Result], cmp: Sequence[Result], request: Request, part: PartialOutcome
) -> list[Pair]:
    """The selected pairs; one-sided states and doubts about devices go to `part`."""
    checks.require_listed(ref, request.devices.ref)
    checks.require_listed(cmp, request.devices.cmp)
    pairs, singles = match_states(index_states(ref), index_states(cmp), request.devices)
    accepts = request.selection.accepts
    pairs = [pair for pair in pairs if accepts(pair.cmp[0].state.benchmark, pair.cmp[0].state.axes)]
    part.warnings += checks.device_warnings(pairs, request.devices)
    part.unmatched += [
        Unmatched(
            side=side,
            file=file,
            benchmark=state.benchmark,
            state=state.name,
            device=state.device,
            message=message,
            lacks=lacks,
        )
        for side, state, lacks, message in singles
        if accepts(state.benchmark, state.axes)
    ]
    return pairs
