"""Read, pair and judge one group of files. Groups are independent, and keep no samples."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from robustcmp.engine.sampling import Sampler
from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.model.measurements import Result, State, is_time
from robustcmp.model.rows import Row, Unmatched
from robustcmp.pairing import checks
from robustcmp.pairing.across import Across
from robustcmp.pairing.filters import Catalogue, Selection
from robustcmp.pairing.hosts import host_warnings
from robustcmp.pairing.inputs import FileGroup
from robustcmp.pairing.policies import Terms, covering, terms_of
from robustcmp.pairing.renames import NO_TRANSLATION, Translation
from robustcmp.pairing.states import Pair, match_states
from robustcmp.pairing.work import work_warnings
from robustcmp.readers.registry import read_result
from robustcmp.rules.registry import rule_of
from robustcmp.rules.request import Request
from robustcmp.rules.rows import make_row
from robustcmp.rules.verdict import MeasuredPair, Verdict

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
    catalogue: Catalogue = field(default_factory=set)  # filled only where filters need it
    ignored: int = 0  # rows and one-sided states that policies left out
    used: set[object] = field(
        default_factory=set
    )  # the policies, renames and ignored axes that matched
    suggestions: Counter[tuple[str, ...]] = field(default_factory=Counter)
    has_batch_times: bool = False  # on both sides of some pair

    def add(self, other: "PartialOutcome") -> None:
        self.rows += other.rows
        self.unmatched += other.unmatched
        self.warnings += other.warnings
        self.errors += other.errors
        self.catalogue |= other.catalogue
        self.ignored += other.ignored
        self.used |= other.used
        self.suggestions.update(other.suggestions)
        self.has_batch_times |= other.has_batch_times

    def pass_over(self, file: str, request: Request) -> None:
        """A file that --file leaves unread may hold what a policy or a rename matches."""
        self.used.update(policy for policy in request.policies if policy.covers_file(file))
        self.used.update(request.renames.names.items(), request.renames.ignored_axes)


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
    warnings += host_warnings(ref, cmp)
    return ref, cmp


def catalogue_of(runs: Iterable[Result], translation: Translation = NO_TRANSLATION) -> Catalogue:
    states = (translation.state(state) for run in runs for state in run.states)
    return {(state.benchmark, axis) for state in states for axis in (None, *state.axes)}


def _compare(
    group: FileGroup, request: Request, part: PartialOutcome, progress: Progress | None
) -> None:
    ref, cmp = read_sides(group, part.warnings)
    if request.settings.across:
        part.catalogue = catalogue_of(ref)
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
        own = [request.under(one.terms) for one in batch]
        verdicts = list(map(rule.judge, measured, own))
        part.rows += map(_row, batch, measured, verdicts, own)
        if progress:
            progress(len(batch) / len(pairs))
    part.warnings += sampler.warnings()
    if request.profile:
        part.warnings += request.profile.gaps(group.name, part.rows)


def _row(pair: Pair, measured: MeasuredPair, verdict: Verdict, request: Request) -> Row:
    row = make_row(
        measured.ref,
        measured.cmp,
        verdict,
        file=measured.file,
        occurrence=pair.occurrence,
        sketches=request.sketches,
        margin=request.settings.margin,
    )
    return pair.finish(row)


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
    """The chosen pairs, each with the terms of its policies. All else goes to `part`."""
    checks.require_listed(ref, request.devices.ref)
    checks.require_listed(cmp, request.devices.cmp)
    translation, ignored_axes = (
        Translation.of(request.renames, ref, cmp),
        request.renames.ignored_axes,
    )
    pairs, singles = match_states(ref, cmp, request.devices, translation, ignored_axes)
    part.used |= translation.used()
    if request.selection or request.policies or ignored_axes:
        catalogue = catalogue_of(ref, translation) | catalogue_of(cmp)
        part.catalogue |= catalogue
        part.used |= {axis.name for _, axis in catalogue if axis and axis.name in ignored_axes}
        terms = partial(_terms, file, request.selection.among(catalogue), request, part)
        pairs = [one._replace(terms=own) for one in pairs if (own := terms(one))]
        singles = [one for one in singles if terms(one.state)]
    part.warnings += [*checks.device_warnings(pairs, request.devices), *work_warnings(file, pairs)]
    part.has_batch_times |= any(one.ref[0].state.batch and one.cmp[0].state.batch for one in pairs)
    part.unmatched += [
        Unmatched(
            side=side,
            file=file,
            benchmark=state.benchmark,
            state=state.name,
            device=state.device,
            message=message,
            lacks=lacks,
            timed=_is_timed(state, request.settings.timing),
        )
        for side, state, lacks, message in singles
    ]
    if len({single.side for single in singles}) == 2:
        from robustcmp.pairing.suggestions import for_states  # most comparisons pair every state

        part.suggestions.update(for_states(singles, cmp[0], ignored_axes))
    return pairs


def _terms(
    file: str, selection: Selection, request: Request, part: PartialOutcome, state: Pair | State
) -> Terms | None:
    """None for a state that a filter or a policy leaves out."""
    policies = covering(request.policies, file, state.benchmark, state.axes)
    part.used.update(policies)
    if not selection.accepts(state.benchmark, state.axes):
        return None
    terms = terms_of(policies)
    part.ignored += bool(terms.ignore)
    return None if terms.ignore else terms


def _is_timed(state: State, timing: str) -> bool:
    summary = state.sampled_summary(timing) or getattr(state, timing)
    return (
        state.skip_reason is None
        and bool(summary)
        and summary.size != 0
        and is_time(summary.median or summary.mean)
    )
