"""Read, pair and judge one group of files. Groups are independent, and keep no samples."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from robustcmp import units
from robustcmp.config import Config
from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.model import Measurement, Result, State
from robustcmp.nvbench import measure, read_result
from robustcmp.pairing import checks
from robustcmp.pairing.devices import DevicePlan
from robustcmp.pairing.filters import Catalogue, Selection
from robustcmp.pairing.inputs import FileGroup
from robustcmp.pairing.states import Across, Pair, Recorded, index_states, match_states
from robustcmp.rows import Row, Unmatched
from robustcmp.rules import bootstrap, legacy
from robustcmp.rules.nvbench import decide as nvbench
from robustcmp.rules.profile import Profile
from robustcmp.rules.rows import make_row
from robustcmp.rules.verdict import Verdict
from robustcmp.settings import LEGACY_RULE, Settings, Thresholds
from robustcmp.stats.estimate import Spread

Progress = Callable[[float], None]  # told of each further share of the work that is done
_BATCH_PAIRS = 64
_BATCH_SAMPLES = 200_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """Every option of a comparison, checked and parsed."""

    settings: Settings = field(default_factory=Settings)
    selection: Selection = field(default_factory=Selection)
    devices: DevicePlan = field(default_factory=DevicePlan)
    profile: Profile | None = None
    sketches: bool = False  # rows keep a sketch of their samples, and where those are
    jobs: int = 1
    warnings: tuple[str, ...] = ()  # about the options themselves
    given: frozenset[str] = frozenset()  # the settings that the user chose; the rest are defaults

    @classmethod
    def configured(cls, config: Config, across: str | None) -> Self:
        profile = None if config.profile is None else Profile.read(config.profile)
        digest = profile.digest() if profile else None
        settings = replace(config.settings(), noise_profile=digest, across=across)
        return cls(
            settings=settings, profile=profile, warnings=config.warnings(), given=config.given
        )


@dataclass(slots=True)
class Findings:
    """What one group of files adds to the report."""

    rows: list[Row] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    catalogue: Catalogue = field(default_factory=set)


class Sampler:
    """Reads sidecars, and sums up their problems in one warning a file and cause."""

    def __init__(self, timing: str, *, reads_sidecars: bool = True) -> None:
        self._timing = timing
        self._reads_sidecars = reads_sidecars
        self._problems: Counter[tuple[Path, str]] = Counter()
        self._first_affected: dict[tuple[Path, str], str] = {}

    def measure(self, recordings: Iterable[Recorded]) -> list[Measurement]:
        measurements = []
        for result, state in recordings:
            wanted = state if self._reads_sidecars else replace(state, times=None)
            warn = partial(self._note, result.path, state)
            measurements.append(measure(result, wanted, self._timing, warn))
        return measurements

    def _note(self, path: Path, state: State, problem: str) -> None:
        self._problems[path, problem] += 1
        self._first_affected.setdefault((path, problem), state.title)

    def warnings(self) -> list[str]:
        """Ask after judging, as frequencies are read only when a rule needs them."""
        return [
            f"{path}: {problem} ({self._first_affected[path, problem]}"
            + (f", and {units.count(size - 1, 'more state')})" if size > 1 else ")")
            for (path, problem), size in self._problems.items()
        ]


def compare_group(group: FileGroup, request: Request, progress: Progress | None = None) -> Findings:
    """In a folder, a file that cannot be compared is recorded and stops no other."""
    findings = Findings()
    if request.profile and group.in_folder:
        request = replace(request, profile=replace(request.profile, names_count=True))
    try:
        _compare(group, request, findings, progress)
    except RobustcmpError as error:
        if not group.in_folder:
            raise
        return Findings(errors=[str(error)])
    return findings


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
    group: FileGroup, request: Request, findings: Findings, progress: Progress | None
) -> None:
    ref, cmp = read_sides(group, findings.warnings)
    if request.selection or request.settings.across:
        findings.catalogue = catalogue_of([*ref, *cmp])
    if request.settings.across:
        ref, cmp = Across.parse(request.settings.across).split(ref)
    pairs = pair_states(group.name, ref, cmp, request, findings)
    findings.warnings += checks.thrown_warnings(pairs)
    if request.settings.rule == "bootstrap":
        findings.warnings += checks.sample_warnings(pairs, request.settings.timing)
    sampler = Sampler(request.settings.timing, reads_sidecars=request.settings.rule != LEGACY_RULE)
    for batch in _batches(pairs):
        measured = [(p.occurrence, sampler.measure(p.ref), sampler.measure(p.cmp)) for p in batch]
        verdicts = [_judge(group.name, *sides, request) for sides in measured]
        findings.rows += [
            make_row(a, b, verdict, file=group.name, occurrence=number, sketches=request.sketches)
            for (number, a, b), verdict in zip(measured, verdicts, strict=True)
        ]
        if progress:
            progress(len(batch) / len(pairs))
    findings.warnings += sampler.warnings()
    if request.profile:
        findings.warnings += request.profile.gaps(group.name, findings.rows)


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
    file: str, ref: Sequence[Result], cmp: Sequence[Result], request: Request, findings: Findings
) -> list[Pair]:
    """The selected pairs; one-sided states and doubts about devices go to `findings`."""
    checks.require_listed(ref, request.devices.ref)
    checks.require_listed(cmp, request.devices.cmp)
    pairs, singles = match_states(index_states(ref), index_states(cmp), request.devices)
    accepts = request.selection.accepts
    pairs = [pair for pair in pairs if accepts(pair.cmp[0].state.benchmark, pair.cmp[0].state.axes)]
    findings.warnings += checks.device_warnings(pairs, request.devices)
    findings.unmatched += [
        Unmatched(
            side=side,
            file=file,
            benchmark=state.benchmark,
            state=state.name,
            device=state.device,
            message=cause,
        )
        for side, state, cause in singles
        if accepts(state.benchmark, state.axes)
    ]
    return pairs


def known_spread(
    file: str, occurrence: int, ref: Measurement, cmp: Measurement, request: Request
) -> Spread:
    """What the noise profile, if any, says of a pair."""
    if request.profile is None:
        return Spread()
    return max(request.profile.spread(file, occurrence, side) for side in (ref, cmp))


def _judge(
    file: str, occurrence: int, ref: list[Measurement], cmp: list[Measurement], request: Request
) -> Verdict:
    settings = request.settings
    if settings.rule == "nvbench":
        return nvbench.judge(ref[0], cmp[0], settings.thresholds or Thresholds())
    if settings.rule == LEGACY_RULE:
        return legacy.judge(ref, cmp)
    known = known_spread(file, occurrence, ref[0], cmp[0], request)
    return bootstrap.judge(ref, cmp, settings, known)
