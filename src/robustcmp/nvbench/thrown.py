"""NVBench stores a state whose benchmark throws as skipped, and still exits with status 0."""

from collections.abc import Iterable, Iterator

from robustcmp.model import State

_PREFIX = "Unexpected error: "


def thrown_errors(states: Iterable[State]) -> Iterator[tuple[State, str]]:
    """Each state that threw, with its exception's text."""
    for state in states:
        if state.skip_reason and state.skip_reason.startswith(_PREFIX):
            yield state, state.skip_reason.removeprefix(_PREFIX)
