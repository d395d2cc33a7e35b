"""Whether runs can fairly be compared: what differs between them, apart from the code.

A report gives each distinct warning once, so one that concerns many files names none of them.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

from robustcmp.compare.pairing.states import DeviceChoice, Pair
from robustcmp.errors import RobustcmpError
from robustcmp.judge.verdict import differing_timers
from robustcmp.model.measurements import (
    DECLARED,
    Device,
    Host,
    Result,
    Scalar,
    State,
    is_time,
    same_model,
)
from robustcmp.support import units

# One card keeps these from run to run, whatever the build.
_CARD_PROPERTIES = ("global_memory_size", "sm_default_clock_rate", "global_memory_bus_bandwidth")
# A recorded clock varies from run to run by up to this share, even without frequency scaling.
_CLOCK_TOLERANCE = 0.1
# Elements and bytes are derived from a rate and a time, which some tools give only as averages.
_WORK_TOLERANCE = 0.02
_ROUNDING = 1e-12


def distinct_runs(runs: Sequence[Result]) -> tuple[list[Result], list[str]]:
    """The runs without repeats, which would pass for perfect agreement; and a warning for each."""
    if len(runs) < 2:
        return list(runs), []
    kept: dict[str, Result] = {}
    warnings = []
    for run in runs:
        timings = _timings(run)
        if twin := kept.get(timings):
            warnings.append(f"{run.path}: is the same run as {twin.path}; it counts once")
        else:
            kept[timings] = run
    return list(kept.values()), warnings


def same_run_warnings(ref: Sequence[Result], cmp: Sequence[Result]) -> Iterator[str]:
    """A run that meets itself shows no change, whatever the code did."""
    for one, other in product(ref, cmp):
        # The first timed state tells most runs apart, which spares comparing all of them.
        first, second = (next(_means(run), None) for run in (one, other))
        if first and first == second and _timings(one) == _timings(other):
            what = "file on both sides" if one.path == other.path else f"run as {one.path}"
            yield f"{other.path}: is the same {what}, so no change can show"


def _means(run: Result) -> Iterator[float]:
    summaries = (summary for state in run.states for summary in (state.gpu, state.cpu, state.batch))
    return (summary.mean for summary in summaries if summary and is_time(summary.mean))


def _timings(run: Result) -> str:
    """All the summaries of a run, as text, since NaN would not equal itself."""
    return repr([(state.gpu, state.cpu, state.batch) for state in run.states])


def like_warnings(pairs: Sequence[Pair], different_machines: bool) -> Iterator[str]:
    """About recording options, GPU timers and machines that differ between the sides."""
    yield from _option_warnings(pairs)
    timers = dict.fromkeys(differing_timers(state for _, state in (*p.ref, *p.cmp)) for p in pairs)
    for names in filter(None, timers):
        yield f"GPU times from different timers ({names}) cannot be compared; record one side again"
    if not different_machines and (sign := _sign_of_two_machines(pairs)):
        yield (
            f"the sides may come from different machines ({sign}); if so, "
            "--different-machines allows for their difference"
        )


def _option_warnings(pairs: Iterable[Pair]) -> Iterator[str]:
    meetings = dict.fromkeys(
        (before.options, after.options)
        for pair in pairs
        for (_, before), (_, after) in product(pair.ref, pair.cmp)
        if before.options != after.options and before.skip_reason is after.skip_reason is None
    )
    for ref, cmp in meetings:
        theirs = dict(cmp)
        if found := [f"{k} {v} against {theirs[k]}" for k, v in ref if theirs.get(k, v) != v]:
            yield f"the sides were recorded with options that change times: {', '.join(found)}"


def _sign_of_two_machines(pairs: Iterable[Pair]) -> str | None:
    """NVBench records neither a host's name nor a card's identity, so nothing is certain."""
    meetings = {
        (p.ref[0].result.path, p.cmp[0].result.path, p.cmp[0].state.device): p for p in pairs
    }
    for pair in meetings.values():
        (ref, before), (cmp, after) = pair.ref[0], pair.cmp[0]
        if ref.host and cmp.host and len({ref.host.name, cmp.host.name} - {None}) == 2:
            return f"host {ref.host.name} against {cmp.host.name}"
        if before.device is None or after.device is None:
            continue
        if before.device != after.device:
            return f"device {before.device} against {after.device}"
        one, other = ref.devices[before.device], cmp.devices[after.device]
        for name in _CARD_PROPERTIES:
            if same_model(one, other) and len({one.number(name), other.number(name)} - {None}) == 2:
                return f"the cards differ in {name}"
    return None


def sample_warnings(pairs: Iterable[Pair], timing: str) -> Iterator[str]:
    """Say that samples were never recorded, and how to record them."""
    advice = (
        run.sampling_advice
        for pair in pairs
        for run, state in (*pair.ref, *pair.cmp)
        if state.times is None and state.sampled_summary(timing)
    )
    for remedy in filter(None, dict.fromkeys(advice)):
        yield (
            "states recorded without their samples are judged from their summaries; "
            f"{remedy} for firmer verdicts"
        )


def require_one_commit(runs: Iterable[Result]) -> None:
    """A table's runs of different commits are a history, and must not pass for repeated runs."""
    commits = {run.commit: run for run in runs if run.is_dated_point and run.commit}
    if len(commits) > 1:
        first, second, *_ = commits
        raise RobustcmpError(
            f"{commits[second].path}: is of commit {second}, but an earlier run is of {first}; "
            "give each side the rows of one commit, or use `robustcmp history`"
        )


def require_listed(runs: Iterable[Result], ids: Sequence[int] | None) -> None:
    for run in runs:
        if missing := [device for device in ids or () if device not in run.devices]:
            listed = ", ".join(map(str, run.devices)) or "none"
            raise RobustcmpError(f"{run.path}: has no device {missing[0]} (it has {listed})")


def device_warnings(pairs: Iterable[Pair], plan: DeviceChoice) -> Iterator[str]:
    """Warn of small differences between the devices that meet, and refuse another model."""
    checked = set()
    for pair in pairs:
        (first_run, first_state), *others = *pair.ref, *pair.cmp
        for run, state in others:
            meeting = (first_run.path, first_state.device, run.path, state.device)
            if first_state.device is None or state.device is None or meeting in checked:
                continue
            checked.add(meeting)
            one, other = first_run.devices[first_state.device], run.devices[state.device]
            if not (found := _device_differences(one, other)):
                continue
            if same_model(one, other):
                yield f"the devices differ slightly: {found}"
            elif plan.ignore_models or plan.is_explicit:
                yield f"comparing different GPU models: {one.name} against {other.name}"
            else:
                raise RobustcmpError(
                    f"Device sections do not match: {first_run.path} and {run.path} come from "
                    f"different GPU models ({found})"
                    + ("; --ignore-devices compares them anyway" if pair.cmp else "")
                )


def _device_differences(one: Device, other: Device) -> str:
    """The properties in which two devices differ, for a message; empty if there are none."""
    shared = sorted(one.properties.keys() & other.properties.keys())
    values = [(name, one.properties[name], other.properties[name]) for name in shared]
    return ", ".join(
        f"{name} {first} against {second}"
        for name, first, second in [("name", one.name, other.name), *values]
        if first != second
    )


def revision_warnings(runs: Iterable[Result]) -> Iterator[str]:
    revisions: dict[str, dict[str, None]] = {}
    for run in runs:
        if run.tool_revision:
            revisions.setdefault(run.tool, {})[run.tool_revision[:12]] = None
    for tool, found in revisions.items():
        if len(found) > 1:
            yield (
                f"the results come from different {tool} revisions (git_sha {', '.join(found)}), "
                "which may time the same code differently"
            )


def thrown_warnings(pairs: Iterable[Pair]) -> Iterator[str]:
    """A benchmark that fails is only a skipped row, which is easy to overlook."""
    recordings = (recorded for pair in pairs for recorded in (*pair.ref, *pair.cmp))
    errors: dict[Path, list[str]] = {}
    for run, state in recordings:
        if state.error is not None:
            errors.setdefault(run.path, []).append(f"{state.title}: {state.error}")
    for path, found in errors.items():
        yield f"{path}: {units.count(len(found), 'state')} threw an error, such as {found[0]}"


def host_warnings(ref: Sequence[Result], cmp: Sequence[Result]) -> Iterator[str]:
    sides = {
        side: [run.host for run in runs if run.host]
        for side, runs in (("the reference side", ref), ("the compare side", cmp))
        if runs
    }
    hosts = [host for own in sides.values() for host in own]
    if len(models := dict.fromkeys(host.cpu for host in hosts if host.cpu)) > 1:
        yield f"the results come from different CPU models: {' against '.join(models)}"
    elif found := next(filter(None, (_host_differences(hosts[0], one) for one in hosts)), None):
        yield f"the results seem to come from different CPU models or machines: {found}"
    affected: dict[str, list[str]] = {}
    for side, own in sides.items():
        for caution in dict.fromkeys(caution for host in own for caution in _cautions(host)):
            affected.setdefault(caution, []).append(side)
    for caution, where in affected.items():
        yield caution.format(f" on {where[0]}" if len(where) < len(sides) else "")


def _cautions(host: Host) -> Iterator[str]:
    if host.scales_frequency:
        yield "CPU frequency scaling was enabled{}, which makes times vary"
    if host.debug_build:
        yield f"{host.debug_build} was a debug build{{}}, which distorts times"


def same_cpu(one: Host, other: Host) -> bool:
    """Whether nothing that two hosts say of their CPUs tells them apart."""
    return len({one.cpu, other.cpu} - {None}) < 2 and not _host_differences(one, other)


def _host_differences(one: Host, other: Host) -> str:
    theirs = dict(other.properties)
    return ", ".join(
        f"{name} {_text(value)} against {_text(theirs[name])}"
        for name, value in one.properties
        if name in theirs and not _agree(value, theirs[name])
    )


def _agree(one: Scalar, other: Scalar) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) <= _CLOCK_TOLERANCE * max(one, other)
    return one == other


def _text(value: Scalar) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def work_warnings(file: str, pairs: Iterable[Pair]) -> Iterator[str]:
    """One warning for a file, as the same time for half the work is not the same speed."""
    found = [
        f"{pair.cmp[0].state.title}: {' and '.join(differences)}"
        for pair in pairs
        if (differences := _work_differences(pair.ref[0].state, pair.cmp[0].state))
    ]
    if found:
        yield (
            f"{file}: the sides declare different amounts of work in "
            f"{units.count(len(found), 'state')}, so equal times are not equal speeds ({found[0]})"
        )


def _work_differences(ref: State, cmp: State) -> list[str]:
    derived = ("elements", ref.elements, cmp.elements), ("bytes", ref.bytes, cmp.bytes)
    found = [
        (noun, before, after)
        for noun, before, after in derived
        if before and after and not math.isclose(before, after, rel_tol=_WORK_TOLERANCE)
        if _is_exact(ref, before) and _is_exact(cmp, after)
    ]
    if not found and cmp.metrics:
        stated = {one.name: one.value for one in ref.metrics if one.unit == DECLARED}
        found = [
            (one.name, stated[one.name], one.value)
            for one in cmp.metrics
            if stated.get(one.name, one.value) != one.value
        ]
    return [f"{before:,.0f} against {after:,.0f} {noun}" for noun, before, after in found]


def _is_exact(state: State, amount: float) -> bool:
    """Rate times time is whole, unless the benchmark replaced the time that the rate came from."""
    return state.is_averaged or math.isclose(amount, round(amount), rel_tol=_ROUNDING)
