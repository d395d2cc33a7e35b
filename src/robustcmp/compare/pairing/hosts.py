"""What the results say about their machines that makes a comparison doubtful."""

from collections.abc import Iterator, Sequence

from robustcmp.model.measurements import Host, Result, Scalar

# A recorded clock varies from run to run by up to this share, even without frequency scaling.
_CLOCK_TOLERANCE = 0.1


def host_warnings(ref: Sequence[Result], cmp: Sequence[Result]) -> Iterator[str]:
    """They name no file, so that a report of many files says each once."""
    sides = {
        side: [run.host for run in runs if run.host]
        for side, runs in (("the reference side", ref), ("the compare side", cmp))
        if runs
    }
    hosts = [host for own in sides.values() for host in own]
    if len(models := dict.fromkeys(host.cpu for host in hosts if host.cpu)) > 1:
        yield f"the results come from different CPU models: {' against '.join(models)}"
    elif found := next(filter(None, (_differences(hosts[0], one) for one in hosts)), None):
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


def _differences(one: Host, other: Host) -> str:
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
