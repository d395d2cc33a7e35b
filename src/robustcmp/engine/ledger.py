"""The rows of a run, followed from round to round."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from robustcmp.engine.groups import PartialOutcome, catalogue_of, pair_states
from robustcmp.engine.sampling import Sampler
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Coordinates, Result
from robustcmp.model.rows import Row
from robustcmp.pairing import checks
from robustcmp.pairing.states import Pair
from robustcmp.readers.registry import read_result
from robustcmp.rules.request import Request, known_spread
from robustcmp.rules.rounds import Trial
from robustcmp.rules.rows import make_row
from robustcmp.stored.manifest import SIDES, Manifest
from robustcmp.stored.run_folder import is_run_folder
from robustcmp.support import units


class _Key(NamedTuple):
    point: Coordinates
    ref_device: int | None
    cmp_device: int | None
    occurrence: int

    @classmethod
    def of(cls, pair: Pair) -> "_Key":
        ref, cmp = pair.ref[0].state, pair.cmp[0].state
        return cls(cmp.coordinates, ref.device, cmp.device, pair.occurrence)


class Ledger:
    """The first round says which rows there are; each later one adds to those not yet settled."""

    def __init__(self, manifest: Manifest, request: Request) -> None:
        self.rounds = 0
        self._manifest = manifest
        self._request = request
        self._rows: dict[_Key, Row | Trial] = {}  # a settled row lets go of its samples
        self._first: Sequence[Result] = ()
        self._part = PartialOutcome()
        self._thrown: dict[str, dict[str, str]] = {side: {} for side in SIDES}  # by state's title

    @property
    def size(self) -> int:
        return len(self._rows)

    def open_points(self) -> list[Coordinates]:
        """One for each row that another round may settle."""
        limit = self._manifest.max_rounds
        return [key.point for key, trial in self._trials() if not trial.obstacle(limit)]

    def catch_up(self) -> None:
        """Judge the rounds that have finished since the last call."""
        for finished in self._manifest.rounds[self.rounds :]:
            if not finished.is_finished:
                return
            self.rounds += 1
            self._add([read_result(self._manifest.result_path(self.rounds, s)) for s in SIDES])

    def outcome(self) -> PartialOutcome:
        rows = [
            row if isinstance(row, Row) else self._row(key, row) for key, row in self._rows.items()
        ]
        profile = self._request.profile
        warnings = [
            *self._thrown_warnings(),
            *self._manifest.warnings,
            *self._part.warnings,
            *(profile.gaps(self._manifest.file, rows) if profile else ()),
            *self._unfinished_business(),
        ]
        return replace(self._part, rows=rows, warnings=warnings)

    def _trials(self) -> list[tuple[_Key, Trial]]:
        return [(key, row) for key, row in self._rows.items() if isinstance(row, Trial)]

    def _add(self, sides: list[Result]) -> None:
        file, request = self._manifest.file, self._request
        if self.rounds == 1:
            request.selection.require_matches(catalogue_of(sides))
            self._first = sides
        for name, side in zip(SIDES, sides, strict=True):
            for state in (state for state in side.states if state.error is not None):
                if request.selection.accepts(state.benchmark, state.axes):
                    error = f"in round {self.rounds}: {state.error}"
                    self._thrown[name].setdefault(state.title, error)
        # A few states say less about the host than the whole suite did.
        ref, cmp = (
            replace(side, usual_overhead=first.usual_overhead)
            for side, first in zip(sides, self._first, strict=True)
        )
        found = PartialOutcome(
            warnings=[*checks.revision_warnings(sides), *ref.warnings, *cmp.warnings]
        )
        sampler, muddled = Sampler(request.settings.timing), self._muddled(sides)
        pairs = pair_states(file, [ref], [cmp], request, found)
        found.warnings += checks.sample_warnings(pairs, request.settings.timing)
        for pair in pairs:
            key = _Key.of(pair)
            trial = self._rows.get(key)
            if self.rounds > 1 and (not isinstance(trial, Trial) or key.point in muddled):
                continue
            one, other = sampler.measure([*pair.ref, *pair.cmp])
            if not isinstance(trial, Trial):
                known = known_spread(file, key.occurrence, one, other, request)
                trial = Trial(request.settings, known)
            trial.add(one, other)
            self._rows[key] = self._row(key, trial) if trial.is_settled else trial
        self._part.warnings += [*found.warnings, *sampler.warnings()]
        if self.rounds == 1:
            self._part.unmatched = found.unmatched

    def _muddled(self, sides: Sequence[Result]) -> set[Coordinates]:
        """States that look alike are told apart by their order, so all of them must have run."""
        muddled: set[Coordinates] = set()
        for side, first in zip(sides, self._first, strict=True):
            now, then = (
                Counter(state.coordinates for state in run.states) for run in (side, first)
            )
            muddled.update(point for point, size in now.items() if size < then[point])
        return muddled

    def _row(self, key: _Key, trial: Trial) -> Row:
        return make_row(
            trial.ref,
            trial.cmp,
            trial.verdict(self._manifest.max_rounds),
            file=self._manifest.file,
            occurrence=key.occurrence,
            sketches=self._request.sketches,
        )

    def _thrown_warnings(self) -> Iterator[str]:
        for side, errors in self._thrown.items():
            if errors:
                title, error = next(iter(errors.items()))
                yield (
                    f"the {side} command threw an error in {units.count(len(errors), 'state')}, "
                    f"such as {title} {error}"
                )

    def _unfinished_business(self) -> Iterator[str]:
        still_open = len(self.open_points())
        if given_up := len(self._trials()) - still_open:
            yield (
                f"gave up on {units.count(given_up, 'row')} that would not settle in "
                f"{units.count(self._manifest.max_rounds, 'round')}; --display explain says why"
            )
        if not still_open:
            return
        if self.rounds >= self._manifest.max_rounds:
            cause, remedy = "the most allowed", "--resume with a higher --max-rounds"
        elif self._manifest.is_out_of_time:
            cause, remedy = "when the budget was spent", "--resume"
        else:
            cause, remedy = "where the run stopped", "--resume"
        yield (
            f"{units.count(still_open, 'row')} not settled after "
            f"{units.count(self.rounds, 'round')}, {cause}; {remedy} goes on"
        )


def judge_folder(folder: Path, request: Request) -> tuple[PartialOutcome, Request]:
    """The rows, and the request with the settings under which they were judged."""
    if not is_run_folder(folder):
        raise RobustcmpError(
            f"{folder}: is not a folder that `robustcmp run` wrote; give two sides to compare"
        )
    manifest = Manifest.read(folder)
    request = manifest.complete(request)
    ledger = Ledger(manifest, request)
    ledger.catch_up()
    if not ledger.rounds:
        raise RobustcmpError(f"{folder}: holds no finished round; `robustcmp run --resume` goes on")
    return ledger.outcome(), request
