"""From a recorded state to a measurement with its samples."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from robustcmp.compare.pairing.states import Recorded, index_states
from robustcmp.errors import UnusableSamplesError
from robustcmp.judge.disturbed import Disturbance, find_disturbed
from robustcmp.judge.noise import NoiseModel
from robustcmp.judge.runs import summarize_all
from robustcmp.model.measurements import Loaded, Measurement, Result, SampleSource, State, Summary
from robustcmp.support import units


class Sampler:
    """Reads sidecars, and sums up their problems in one warning a file and cause."""

    def __init__(self, timing: str, *, reads_samples: bool = True) -> None:
        self._timing = timing
        self._reads_samples = reads_samples
        self._problems: Counter[tuple[Path, str]] = Counter()
        self._first_affected: dict[tuple[Path, str], str] = {}

    def measure(self, recordings: Iterable[Recorded]) -> list[Measurement]:
        measurements = []
        for result, state in recordings:
            wanted = state if self._reads_samples else state._replace(times=None)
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


def measure(result: Result, state: State, timing: str, warn: Callable[[str], None]) -> Measurement:
    """One timing of `state` with its samples. `warn` hears of any sidecar that is left out."""
    if timing == "cpu" and state.processor:
        samples = state.times and state.processor.samples
        state = state._replace(cpu=state.processor.summary, times=samples, is_manual=False)
    if state.device is None and timing == "gpu":
        timing = "cpu"
    times = load_frequencies = None
    if state.times and (sampled := state.sampled_summary(timing)):
        try:
            expected = sampled if sampled.size else sampled._replace(size=state.times.size)
            times = state.times.load(expected)
        except UnusableSamplesError as problem:
            warn(f"sample sidecar {problem}; judged from the summaries")
    # Entry i belongs to time i, so frequencies are no use alone. A single run records none.
    clocks = state.frequencies
    if times and clocks and not clocks.is_empty:
        load_frequencies = partial(_frequencies, clocks, len(times.values), state, warn)
    return Measurement(
        state=state,
        timing=timing,
        summary=getattr(state, timing),
        device=None if state.device is None else result.devices[state.device],
        path=result.path,
        times=times.values if times else None,
        times_path=times.path if times else None,
        load_frequencies=load_frequencies,
    )


def _frequencies(
    source: SampleSource, size: int, state: State, warn: Callable[[str], None]
) -> Loaded | None:
    try:
        return source.load(Summary(size, state.clock))
    except UnusableSamplesError as problem:
        warn(f"frequency sidecar {problem}; the mean clock stands in")
        return None


def disturbed_runs(runs: Sequence[Result], timing: str, model: NoiseModel) -> list[Disturbance]:
    """The disturbed ones among one side's runs. Summaries are enough, so no sample is read."""
    if len(runs) < 3:
        return []
    sampler = Sampler(timing, reads_samples=False)
    states = [summarize_all(sampler.measure(one)) for one in index_states(runs).values()]
    return find_disturbed([str(run.path) for run in runs], states, model)
