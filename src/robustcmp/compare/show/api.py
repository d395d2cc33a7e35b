"""From the runs of one side to a description of each state."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

from robustcmp.compare.pairing.checks import device_warnings
from robustcmp.compare.pairing.filters import Benchmarks, Catalogue, Selection, catalogue_of
from robustcmp.compare.pairing.states import DeviceChoice, Pair, index_states
from robustcmp.compare.pairs import read_sides
from robustcmp.compare.request import Request
from robustcmp.compare.rows import make_side
from robustcmp.compare.sampling import Sampler
from robustcmp.compare.show.table import ShownState, Survey, to_arrow
from robustcmp.compat.legacy_rule import mean_of
from robustcmp.errors import RobustcmpError
from robustcmp.history.location import Location, as_locations, as_results, store_of
from robustcmp.judge.decide import timing_of, why_untimed
from robustcmp.judge.evidence import Prior, estimate_side
from robustcmp.judge.metrics import pool_metrics
from robustcmp.judge.runs import common_basis, reduce_run, summarize_all, timed_runs
from robustcmp.judge.verdict import Timing
from robustcmp.model.keys import keys_in
from robustcmp.model.measurements import Device, Measurement
from robustcmp.model.rows import Side
from robustcmp.model.settings import Settings
from robustcmp.readers.inputs import Input, Inputs, group_files
from robustcmp.support import units

if TYPE_CHECKING:
    import pandas

_FEW_SAMPLES = 30
_THROTTLED_BELOW = 0.95  # A clock below this share of the default is worth a note.


def load_results(
    results: Inputs,
    *,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    timing: str = "gpu",
    point: str | None = None,
    machine: str | None = None,
) -> "pandas.DataFrame":
    """A row for each state, with its time in seconds and a column for each axis and metric.

    It is the table of `robustcmp show --format csv`. Any warnings are in `attrs["warnings"]`.

    Args:
        results: A result file, a folder, a DataFrame or a store; a list means repeated runs.
        benchmarks, axes, files, timing: As for `compare`.
        point: The label, commit or day at which to take a store's level. By default, its newest.
        machine: Take only the points of this machine of a store.

    Raises:
        RobustcmpError: On bad input or options, also for one damaged file in a folder.
    """
    import pandas
    import pyarrow

    selection, settings = Selection.parse(benchmarks, axes, files), Settings(timing=timing)
    found = survey(as_locations(results), point, machine, selection, settings)
    if found.errors:
        raise RobustcmpError("; ".join(found.errors))
    # Without this, an axis that some states lack would turn from whole numbers into floats.
    whole_numbers = {pyarrow.int64(): pandas.Int64Dtype()}
    frame = cast(
        "pandas.DataFrame", to_arrow(found.states).to_pandas(types_mapper=whole_numbers.get)
    )
    frame.attrs["warnings"] = list(found.warnings)
    return frame


def survey(
    given: Sequence[Location],
    point: str | None,
    machine: str | None,
    selection: Selection,
    settings: Settings,
) -> Survey:
    """Describe each state of some runs, or of a store's level."""
    if store := store_of(given):
        from robustcmp.history.reference import at_points

        (level,) = at_points([(store, point)], machine, Request(settings=settings))
        found = _survey_runs([level.results], selection, settings)
        return found._replace(
            level=level.results.title, warnings=[*level.warnings, *found.warnings]
        )
    if point is not None or machine is not None:
        raise RobustcmpError("--point and --machine choose from a store, but none was given")
    return _survey_runs(as_results(given), selection, settings)


def _survey_runs(paths: Sequence[Input], selection: Selection, settings: Settings) -> Survey:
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
    return Survey(states, list(dict.fromkeys(warnings)), errors)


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
