"""From the runs of one side to a reading of each state."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from robustcmp.compare.groups import read_sides
from robustcmp.compare.pairing.checks import device_warnings
from robustcmp.compare.pairing.devices import DevicePlan
from robustcmp.compare.pairing.filters import Catalogue, Selection
from robustcmp.compare.pairing.inputs import group_files
from robustcmp.compare.pairing.states import Pair, index_states
from robustcmp.compare.pairs import catalogue_of
from robustcmp.compare.sampling import Sampler
from robustcmp.compare.show.reading import Reading, read_state
from robustcmp.errors import RobustcmpError
from robustcmp.judge.metrics import pool_metrics
from robustcmp.model.measurements import Measurement
from robustcmp.model.settings import Settings


def survey(
    paths: Sequence[Path], selection: Selection, settings: Settings
) -> tuple[list[Reading], list[str], list[str]]:
    """The readings, the warnings, and the errors of any files in a folder."""
    readings: list[Reading] = []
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
            warnings += device_warnings((Pair(0, one, ()) for one in index.values()), DevicePlan())
        except RobustcmpError as error:
            errors.append(str(error))
            continue
        own = catalogue_of(runs)
        catalogue |= own
        accepts = selection.among(own).accepts
        sampler = Sampler(settings.timing)
        readings += [
            _reading(group.name, sampler.measure(recordings), settings)
            for key, recordings in index.items()
            if accepts(key.benchmark, recordings[0].state.axes)
        ]
        warnings += sampler.warnings()
    if not errors:
        selection.require_matches(catalogue)
    if not readings:
        raise RobustcmpError("; ".join(errors) or "there is no such state to show")
    return readings, list(dict.fromkeys(warnings)), errors


def _reading(file: str, runs: Sequence[Measurement], settings: Settings) -> Reading:
    """Its state is that of one run, but with the metrics of all."""
    reading = read_state(file, runs, settings)
    return replace(reading, state=replace(reading.state, metrics=(*pool_metrics(runs).values(),)))
