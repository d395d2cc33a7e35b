"""One state by itself: its time, and what to beware of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robustcmp.compare.rows import make_side
from robustcmp.compat.legacy_rule import mean_of
from robustcmp.judge.decide import timing_of, why_untimed
from robustcmp.judge.evidence import Prior, estimate_side
from robustcmp.judge.runs import common_basis, reduce_run, summarize, timed_runs
from robustcmp.judge.verdict import Timing
from robustcmp.model.measurements import Device, Measurement, State
from robustcmp.model.rows import Side
from robustcmp.model.settings import Settings
from robustcmp.support import units

_FEW_SAMPLES = 30
_THROTTLED_BELOW = 0.95  # A clock below this share of the default is worth a note.


@dataclass(frozen=True, slots=True)
class Reading:
    file: str
    state: State
    device: Device | None
    time: float | None
    side: Side
    notes: tuple[str, ...]


def read_state(file: str, measurements: Sequence[Measurement], settings: Settings) -> Reading:
    summaries = [summarize(one, settings.seed) for one in measurements]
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
    return Reading(file, first.state, first.device, timing.time, side, notes)


def _cautions(device: Device | None, side: Side) -> Iterator[str]:
    if side.samples is not None and side.samples < _FEW_SAMPLES:
        yield f"only {units.count(side.samples, 'sample')}"
    default = device and device.number("sm_default_clock_rate")
    if default and side.clock and side.clock < _THROTTLED_BELOW * default:
        yield f"throttled or locked to {side.clock / default:.0%} of the default clock"
