"""Whether runs can fairly be compared."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Result
from robustcmp.pairing.devices import DevicePlan, differences, same_model
from robustcmp.pairing.states import Pair
from robustcmp.support import units


def distinct_runs(runs: Sequence[Result]) -> tuple[list[Result], list[str]]:
    """The runs without repeats, which would pass for perfect agreement; and a warning for each."""
    if len(runs) < 2:
        return list(runs), []
    kept: dict[str, Result] = {}
    warnings = []
    for run in runs:
        # As text, since NaN does not equal itself.
        timings = repr([(state.gpu, state.cpu, state.batch) for state in run.states])
        if twin := kept.get(timings):
            warnings.append(f"{run.path}: is the same run as {twin.path}; it counts once")
        else:
            kept[timings] = run
    return list(kept.values()), warnings


def sample_warnings(pairs: Iterable[Pair], timing: str) -> Iterator[str]:
    """Say that samples were never recorded. It names no file, so a report says it once."""
    hints = (
        run.sampling_hint
        for pair in pairs
        for run, state in (*pair.ref, *pair.cmp)
        if state.times is None and state.sampled_summary(timing)
    )
    for hint in filter(None, dict.fromkeys(hints)):
        yield (
            "states recorded without sidecars are judged from their summaries; "
            f"{hint} for firmer verdicts"
        )


def require_listed(runs: Iterable[Result], ids: Sequence[int] | None) -> None:
    for run in runs:
        if missing := [device for device in ids or () if device not in run.devices]:
            listed = ", ".join(map(str, run.devices)) or "none"
            raise RobustcmpError(f"{run.path}: has no device {missing[0]} (it has {listed})")


def device_warnings(pairs: Iterable[Pair], plan: DevicePlan) -> Iterator[str]:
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
            if not (found := differences(one, other)):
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
