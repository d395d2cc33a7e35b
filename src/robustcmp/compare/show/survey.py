"""From the runs of one side to a description of each state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robustcmp.compare.pairing.checks import device_warnings
from robustcmp.compare.pairing.filters import Catalogue, Selection, catalogue_of
from robustcmp.compare.pairing.states import DeviceChoice, Pair, index_states
from robustcmp.compare.pairs import read_sides
from robustcmp.compare.rows import make_side
from robustcmp.compare.sampling import Sampler
from robustcmp.compat.legacy_rule import mean_of
from robustcmp.errors import RobustcmpError
from robustcmp.judge.decide import timing_of, why_untimed
from robustcmp.judge.evidence import Prior, estimate_side
from robustcmp.judge.metrics import pool_metrics
from robustcmp.judge.runs import common_basis, reduce_run, summarize_all, timed_runs
from robustcmp.judge.verdict import Timing
from robustcmp.model.keys import keys_in
from robustcmp.model.measurements import Device, Measurement, State
from robustcmp.model.rows import Side
from robustcmp.model.settings import Settings
from robustcmp.readers.inputs import Input, group_files
from robustcmp.support import units

_FEW_SAMPLES = 30
_THROTTLED_BELOW = 0.95  # A clock below this share of the default is worth a note.


@dataclass(frozen=True, slots=True)
class ShownState:
    file: str
    state: State
    device: Device | None
    time: float | None
    side: Side
    notes: tuple[str, ...]


def survey(
    paths: Sequence[Input], selection: Selection, settings: Settings
) -> tuple[list[ShownState], list[str], list[str]]:
    """The states, the warnings, and the errors of any files in a folder."""
    states: list[ShownState] = []
    warnings: list[str] = []
    errors: list[str] = []
    catalogue: Catalogue = set()
    groups = group_files(paths, ())
    selection.require_files([group.name for group in groups])
    for group in groups:
        if not selection.accepts_file(group.name):
            continue
        try:
            runs, _ = read_sides(group, warnings)
            index = index_states(runs)
            warnings += device_warnings(
                (Pair(0, one, ()) for one in index.values()), DeviceChoice()
            )
        except RobustcmpError as error:
            errors.append(str(error))
            continue
        own = catalogue_of(keys_in(runs))
        catalogue |= own
        accepts = selection.among(own).accepts
        sampler = Sampler(settings.timing)
        states += [
            _read_state(group.name, sampler.measure(recordings), settings)
            for key, recordings in index.items()
            if accepts(key.benchmark, recordings[0].state.axes)
        ]
        warnings += sampler.warnings()
    if not errors:
        selection.require_matches(catalogue)
    if not states:
        raise RobustcmpError("; ".join(errors) or "there is no such state to show")
    return states, list(dict.fromkeys(warnings)), errors


def _read_state(file: str, measurements: Sequence[Measurement], settings: Settings) -> ShownState:
    summaries = summarize_all(measurements, settings.seed)
    usable = timed_runs(summaries)
    kept = set(map(id, usable))
    timed = [one for one, run in zip(measurements, summaries, strict=True) if id(run) in kept]
    first = (timed or measurements)[0]
    timing = Timing()
    if timed:
        basis = common_basis(usable)
        runs = [reduce_run(run, basis) for run in usable]
        timing = timing_of(estimate_side(runs, Prior()), settings.confidence)
    side = make_side(timed or measurements, timing, mean_of(timed), sketches=False)
    notes = tuple(_cautions(first.device, side)) if timed else (why_untimed(summaries[0]),)
    state = first.state._replace(metrics=(*pool_metrics(measurements).values(),))
    return ShownState(file, state, first.device, timing.time, side, notes)


def _cautions(device: Device | None, side: Side) -> Iterator[str]:
    if side.samples is not None and side.samples < _FEW_SAMPLES:
        yield f"only {units.count(side.samples, 'sample')}"
    default = device and device.number("sm_default_clock_rate")
    if default and side.clock and side.clock < _THROTTLED_BELOW * default:
        yield f"throttled or locked to {side.clock / default:.0%} of the default clock"
