"""From a judged pair to its row."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from robustcmp.compat.legacy_rule import Mean, legacy_status, mean_of
from robustcmp.judge.metrics import compare_metrics
from robustcmp.judge.verdict import Timing, Verdict
from robustcmp.model.keys import labels_by_axis, values_by_axis
from robustcmp.model.measurements import Floats, Measurement, State, is_time
from robustcmp.model.reasons import Fault
from robustcmp.model.rows import Origin, Row, Side, Sketch
from robustcmp.model.settings import MARGIN
from robustcmp.model.traces import Explanation
from robustcmp.stats.estimate import mean


def make_row(
    ref: Sequence[Measurement],
    cmp: Sequence[Measurement],
    verdict: Verdict,
    *,
    file: str | None = None,
    occurrence: int = 0,
    sketches: bool = False,
    margin: float = MARGIN,
) -> Row:
    """`margin` is the share by which memory may change; the verdict has its own for the time."""
    state = cmp[0].state
    ref_mean, cmp_mean = mean_of(ref), mean_of(cmp)
    ref_time, cmp_time = verdict.ref.time, verdict.cmp.time
    difference = cmp_time - ref_time if ref_time and cmp_time else None
    return Row(
        file=file,
        benchmark=state.benchmark,
        state=state.name,
        axes=values_by_axis(state.axes),
        axis_labels=labels_by_axis(state.axes),
        occurrence=occurrence,
        ref_device=ref[0].state.device,
        cmp_device=state.device,
        timing=cmp[0].timing,
        status=verdict.status,
        legacy_status=legacy_status(ref_mean, cmp_mean),
        reason=verdict.reason.value,
        message=sys.intern(verdict.message),  # most rows share one of a few
        remedy=verdict.remedy,
        ref_time=ref_time,
        cmp_time=cmp_time,
        difference=difference,
        change=cmp_time / ref_time - 1 if ref_time and cmp_time else None,
        change_low=verdict.change_low,
        change_high=verdict.change_high,
        margin=verdict.margin,
        p_value=verdict.p_value,
        ref=make_side(ref, verdict.ref, ref_mean, sketches),
        cmp=make_side(cmp, verdict.cmp, cmp_mean, sketches),
        same_bound=verdict.same_bound,
        noise_source=verdict.noise_source,
        shape=verdict.shape,
        schedule=verdict.schedule,
        metrics=compare_metrics(ref, cmp, margin),
        error=verdict.error,
        dof=verdict.dof,
        shared_error=verdict.shared_error,
        explanation=_explanation(ref, cmp, difference),
    )


def _explanation(
    ref: Sequence[Measurement], cmp: Sequence[Measurement], difference: float | None
) -> Explanation | None:
    """From each side's first trace. Results without traces do not wait for that code to load."""
    before, after = ([run.state.trace for run in runs if run.state.trace] for runs in (ref, cmp))
    if not before or not after:
        return None
    from robustcmp.kernels.explain import explain

    return explain(before[0], after[0], difference)


def make_side(runs: Sequence[Measurement], timing: Timing, means: Mean, sketches: bool) -> Side:
    first = runs[0]
    counts = [run.summary.size for run in runs if run.summary and run.summary.size is not None]
    clocks = [run.state.clock for run in runs if run.state.clock]
    moved, skipped = first.state.bytes, _skipped(runs)
    return Side(
        device_name=first.state.measured_on(first.device),
        runs=sum([run.state.processes for run in runs]),
        samples=sum(counts) if counts else None,
        low=timing.low,
        high=timing.high,
        noise=timing.noise,
        mean=means.time,
        mean_noise=means.noise,
        clock=mean(clocks) if clocks else None,
        bytes_per_second=moved / timing.time if moved and timing.time else None,
        run_times=timing.run_times,
        odd_runs=timing.odd_runs,
        fault=None if timing.time else _fault(runs),
        skip_reason=skipped.skip_reason if skipped else None,
        time_bound=skipped.time_bound if skipped else None,
        _origin=_origin(first) if sketches else None,
        _sketch=_sketch(runs) if sketches else None,
    )


def _skipped(runs: Sequence[Measurement]) -> State | None:
    """The skipped state that says why a side has no time. One that threw says the most."""
    states = [run.state for run in runs if run.state.skip_reason is not None]
    if not states or any(map(_has_time, runs)):
        return None
    return max(states, key=lambda state: (state.error is not None, state.time_bound or math.inf))


def _fault(runs: Sequence[Measurement]) -> Fault | None:
    """None for a side that has a time, which a rule passed over as the other side has none."""
    if any(map(_has_time, runs)):
        return None
    if any(run.state.error is not None for run in runs):
        return Fault.THREW
    if any(run.state.skip_reason is not None for run in runs):
        return Fault.SKIPPED
    is_starved = any(run.summary and run.summary.size == 0 for run in runs)
    return Fault.NO_SAMPLES if is_starved else Fault.UNTIMED


def _has_time(run: Measurement) -> bool:
    summary = run.summary if run.state.skip_reason is None else None
    return summary is not None and summary.size != 0 and is_time(summary.mean)


def _origin(run: Measurement) -> Origin | None:
    times, frequencies = run.state.times, run.state.frequencies
    if run.path is None:
        return None
    return Origin(
        run.path,
        run.times_path,
        times.size if times else None,
        run.frequency_sidecar.path if run.frequency_sidecar else None,
        frequencies.size if frequencies else None,
    )


def _sketch(runs: Sequence[Measurement]) -> Sketch | None:
    sampled = [run for run in runs if run.times is not None]
    if not sampled:
        return None
    times = np.concatenate([run.times for run in sampled])
    clocks = [run.frequencies for run in sampled if run.frequencies is not None]
    has_clocks = len(clocks) == len(sampled)
    return Sketch(
        thin(np.sort(times)), thin(times), thin(np.concatenate(clocks)) if has_clocks else ()
    )


POINTS = 101


def thin(values: Floats) -> tuple[float, ...]:
    """At most POINTS evenly spaced values, the first and the last among them."""
    picks = np.linspace(0, len(values) - 1, min(len(values), POINTS)).round().astype(int)
    return tuple(values[picks].tolist())
