"""Read, pair and judge one group of files. Groups are independent, and keep no samples."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from robustcmp.compare.pairing import checks
from robustcmp.compare.pairing.across import Across
from robustcmp.compare.pairing.filters import catalogue_of
from robustcmp.compare.pairing.states import Pair
from robustcmp.compare.pairs import ReportPart, pair_states, read_sides
from robustcmp.compare.request import Request
from robustcmp.compare.rows import make_row
from robustcmp.compare.rules import rule_of
from robustcmp.compare.sampling import Sampler, disturbed_runs
from robustcmp.errors import RobustcmpError
from robustcmp.judge.disturbed import Disturbance
from robustcmp.judge.verdict import MeasuredPair, Verdict, timer_verdict
from robustcmp.model.keys import keys_in
from robustcmp.model.rows import Row
from robustcmp.readers.inputs import FileGroup

Progress = Callable[[float], None]  # told of each further share of the work that is done
_BATCH_PAIRS = 64
_BATCH_SAMPLES = 200_000


def compare_group(
    group: FileGroup, request: Request, progress: Progress | None = None
) -> ReportPart:
    """In a folder, a file that cannot be compared is recorded and stops no other."""
    part = ReportPart()
    if request.profile and group.in_folder:
        request = request._replace(profile=request.profile._replace(names_count=True))
    try:
        _compare(group, request, part, progress)
    except RobustcmpError as error:
        if not group.in_folder:
            raise
        part = ReportPart(errors=[str(error)])
        part.pass_over(group.name, request)
    return part


def _compare(
    group: FileGroup, request: Request, part: ReportPart, progress: Progress | None
) -> None:
    ref, cmp = read_sides(group, part.warnings)
    if request.settings.across:
        part.catalogue = catalogue_of(keys_in(ref))
        ref, cmp = Across.parse(request.settings.across).split(ref)
    pairs = pair_states(group.name, ref, cmp, request, part)
    part.warnings += checks.thrown_warnings(pairs)
    part.warnings += checks.like_warnings(pairs, request.settings.different_machines)
    rule = rule_of(request.settings)
    disturbed: list[Disturbance] = []
    if rule.is_statistical:
        part.warnings += checks.sample_warnings(pairs, request.settings.timing)
        for runs in ref, cmp:
            disturbed += disturbed_runs(runs, request.settings.timing, request.noise_model)
        part.warnings += [one.warning() for one in disturbed]
    left_out = {one.source for one in disturbed}
    sampler = Sampler(request.settings.timing, reads_samples=rule.reads_samples)
    for batch in _batches(pairs):
        measured = [_measured(group.name, one, sampler, request, left_out) for one in batch]
        judged = zip(measured, rule.judge(measured), strict=True)
        verdicts = [timer_verdict(pair.ref, pair.cmp) or verdict for pair, verdict in judged]
        part.rows += map(partial(_row, group.name, request.sketches), batch, measured, verdicts)
        if progress:
            progress(len(batch) / len(pairs))
    part.warnings += sampler.warnings()
    if request.profile:
        part.warnings += request.profile.gaps(group.name, part.rows)


def _measured(
    file: str, pair: Pair, sampler: Sampler, request: Request, disturbed: Collection[str]
) -> MeasuredPair:
    ref, cmp = sampler.measure(pair.ref), sampler.measure(pair.cmp)
    own = request.under(pair.overrides)
    prior = own.prior(file, pair.occurrence, ref[0], cmp[0], disturbed)
    return MeasuredPair(ref, cmp, own.settings, prior)


def _row(file: str, sketches: bool, pair: Pair, measured: MeasuredPair, verdict: Verdict) -> Row:
    row = make_row(
        measured.ref,
        measured.cmp,
        verdict,
        file=file,
        occurrence=pair.occurrence,
        sketches=sketches,
        margin=measured.settings.margin,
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
