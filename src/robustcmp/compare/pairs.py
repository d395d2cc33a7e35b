"""One program's runs, the pairs of states that a request chooses, and what is left over."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from robustcmp.compare.pairing import checks
from robustcmp.compare.pairing.filters import Catalogue, Selection, catalogue_of
from robustcmp.compare.pairing.policies import Overrides, covering, overrides_of
from robustcmp.compare.pairing.states import Pair, Single, match_states
from robustcmp.compare.pairing.suggestions import for_states
from robustcmp.compare.request import Request
from robustcmp.errors import NotAResultError
from robustcmp.kernels.sidecar import with_trace
from robustcmp.model.keys import keys_in, labels_by_axis, values_by_axis
from robustcmp.model.measurements import Result, State, is_time
from robustcmp.model.renames import NO_TRANSLATION
from robustcmp.model.rows import Row, Unmatched
from robustcmp.readers.inputs import FileGroup
from robustcmp.readers.registry import read_runs


@dataclass(slots=True)
class ReportPart:
    """What one program adds to a report; or, once added up, what all of them do."""

    rows: list[Row] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    catalogue: Catalogue = field(default_factory=set)  # filled only where filters need it
    ignored: int = 0  # rows and one-sided states that policies left out
    # The policies, renames and ignored axes that matched, and those that an unread file may match.
    used: set[object] = field(default_factory=set)
    excused: set[object] = field(default_factory=set)
    suggestions: Counter[tuple[str, ...]] = field(default_factory=Counter)
    has_batch_times: bool = False  # on both sides of some pair

    def add(self, other: Self) -> None:
        self.rows += other.rows
        self.unmatched += other.unmatched
        self.warnings += other.warnings
        self.errors += other.errors
        self.catalogue |= other.catalogue
        self.ignored += other.ignored
        self.used |= other.used
        self.excused |= other.excused
        self.suggestions.update(other.suggestions)
        self.has_batch_times |= other.has_batch_times

    def pass_over(self, file: str, request: Request) -> None:
        """Note a file that was left out, or could not be read."""
        self.excused.update(policy for policy in request.policies if policy.covers_file(file))
        self.excused.update(request.renames.captions())


def read_sides(group: FileGroup, warnings: list[str]) -> tuple[list[Result], list[Result]]:
    """The distinct runs of each side; none where a folder's file is no result on any side."""
    sides: tuple[list[Result], list[Result]] = [], []
    others: list[NotAResultError] = []
    for runs, sources in zip(sides, (group.ref, group.cmp), strict=True):
        for source in sources:
            try:
                runs += map(with_trace, read_runs(source))
            except NotAResultError as error:
                others.append(error)
    results = [*sides[0], *sides[1]]
    if others and (results or not group.in_folder):
        raise others[0]
    if others:
        warnings.append(f"{others[-1]}; left out")
    for runs in sides:
        checks.require_one_commit(runs)
    (ref, ref_repeats), (cmp, cmp_repeats) = map(checks.distinct_runs, sides)
    warnings += [*ref_repeats, *cmp_repeats, *checks.revision_warnings(results)]
    warnings += [warning for result in results for warning in result.warnings]
    warnings += [*checks.same_run_warnings(ref, cmp), *checks.host_warnings(ref, cmp)]
    return ref, cmp


def pair_states(
    file: str, ref: Sequence[Result], cmp: Sequence[Result], request: Request, part: ReportPart
) -> list[Pair]:
    """The chosen pairs, each with the overrides of its policies. All else goes to `part`."""
    checks.require_listed(ref, request.devices.ref)
    checks.require_listed(cmp, request.devices.cmp)
    old, new = ({state.benchmark for run in runs for state in run.states} for runs in (ref, cmp))
    translation = NO_TRANSLATION
    if request.renames.names or old != new:
        translation = request.renames.between(keys_in(ref), keys_in(cmp))
    ignored_axes = request.renames.ignored_axes
    pairs, singles = match_states(ref, cmp, request.devices, translation, ignored_axes)
    part.used |= translation.used
    chosen, paired = singles, {one.benchmark for one in pairs}
    if request.selection or request.policies or ignored_axes:
        catalogue = catalogue_of([*map(translation, keys_in(ref)), *keys_in(cmp)])
        part.catalogue |= catalogue
        part.used |= {axis.name for _, axis in catalogue if axis and axis.name in ignored_axes}
        overrides = partial(_overrides, file, request.selection.among(catalogue), request, part)
        pairs = [one._replace(overrides=own) for one in pairs if (own := overrides(one))]
        chosen = [one for one in singles if overrides(one.state)]
    part.warnings += checks.device_warnings(pairs, request.devices)
    part.warnings += checks.work_warnings(file, pairs)
    part.has_batch_times |= any(one.ref[0].state.batch and one.cmp[0].state.batch for one in pairs)
    part.unmatched += [_unmatched(file, one, request.settings.timing) for one in chosen]
    if chosen and ref and cmp:
        wanted = {one.state.benchmark for one in chosen}
        part.suggestions.update(for_states(singles, wanted, paired, cmp[0], ignored_axes))
    return pairs


def _overrides(
    file: str, selection: Selection, request: Request, part: ReportPart, state: Pair | State
) -> Overrides | None:
    """None for a state that a filter or a policy leaves out."""
    policies = covering(request.policies, file, state.benchmark, state.axes)
    part.used.update(policies)
    if not selection.accepts(state.benchmark, state.axes):
        return None
    overrides = overrides_of(policies)
    part.ignored += bool(overrides.ignore)
    return None if overrides.ignore else overrides


def _unmatched(file: str, single: Single, timing: str) -> Unmatched:
    side, state, lacks, message, occurrence, device_name = single
    summary = state.sampled_summary(timing) or getattr(state, timing)
    is_measured = state.skip_reason is None and summary is not None and summary.size != 0
    return Unmatched(
        side=side,
        file=file,
        benchmark=state.benchmark,
        state=state.name,
        device=state.device,
        message=message,
        lacks=lacks,
        timed=is_measured and is_time(summary.median or summary.mean),
        axes=values_by_axis(state.axes),
        axis_labels=labels_by_axis(state.axes),
        occurrence=occurrence,
        device_name=device_name,
    )
