"""The options that a state was recorded with, as far as they change its time."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from robustcmp.model.measurements import Options
from robustcmp.readers.values import as_text

_DEFAULTS = {
    "--cold-warmup-runs": "1",
    "--cold-max-warmup-walltime": "-1",
    "--stopping-criterion": "stdrel",
    "--throttle-threshold": "75",
    "--throttle-recovery-delay": "0.05",
}
_SWITCHES = ("--disable-blocking-kernel", "--run-once", "--profile")
# A state records these itself, also where the benchmark's code set them.
_RECORDED = {
    "cold_warmup_runs": "--cold-warmup-runs",
    "cold_max_warmup_walltime": "--cold-max-warmup-walltime",
}


def typed_options(argv: Sequence[str], benchmarks: int) -> list[Options]:
    """Each benchmark's options. One applies to the latest -b, or to all before the first."""
    if not argv:
        return [()] * benchmarks
    starts = [at for at, word in enumerate(argv) if word in ("-b", "--benchmark")]
    if len(starts) != benchmarks:  # Either there is no -b, or the blocks cannot be told apart.
        return [_parse(argv[: starts[0]] if starts else argv)] * benchmarks
    blocks = pairwise([*starts, len(argv)])
    return [_parse([*argv[: starts[0]], *argv[start:end]]) for start, end in blocks]


def state_options(typed: Options, state: Mapping[str, Any]) -> Options:
    return _overridden(typed, *map(state.get, _RECORDED))


@lru_cache(maxsize=64)
def _overridden(typed: Options, *values: Any) -> Options:
    recorded = zip(_RECORDED.values(), values, strict=True)
    own = {flag: _spelling(as_text(value)) for flag, value in recorded if value is not None}
    return tuple((dict(typed) | own).items())


def _parse(words: Sequence[str]) -> Options:
    given = {flag: _spelling(value) for flag, value in pairwise(words) if flag in _DEFAULTS}
    switches = {flag: "on" if flag in words else "off" for flag in _SWITCHES}
    return tuple((_DEFAULTS | given | switches).items())


def _spelling(text: str) -> str:
    """One spelling for a number, so that 0.050 equals 0.05."""
    try:
        return f"{float(text):g}"
    except ValueError:
        return text
