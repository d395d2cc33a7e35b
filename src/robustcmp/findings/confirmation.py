"""Which FAST and SLOW rows stand after correcting for the number of rows."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

from robustcmp.model.rows import Row, Status

FAMILY_ALARM_RATE = 0.01  # the chance that unchanged code gets any confirmed row, each way
_VALUES_OF, _FLAG = attrgetter(*Row.__match_args__), Row.__match_args__.index("confirmed")


def confirm(rows: Sequence[Row]) -> tuple[Row, ...]:
    """The rows with `confirmed` set. It depends on all of them, so any earlier value is ignored."""
    unknown, verdicts = Status.UNKNOWN, (Status.SLOW, Status.FAST)
    sizes = Counter([(row.file, row.benchmark) for row in rows if row.status is not unknown])
    moved: dict[tuple[str | None, str, Status], list[tuple[float, int]]] = {}
    for place, row in enumerate(rows):
        if row.status in verdicts and row.p_value is not None:
            one_sided = row.p_value / 2
            moved.setdefault((row.file, row.benchmark, row.status), []).append((one_sided, place))
    judged, confirmed = sizes.total(), set[int]()
    for (file, benchmark, _), members in moved.items():
        p_values, places = zip(*sorted(members), strict=True)
        # Once a benchmark has changed, only its own rows are left to correct for.
        if passing(p_values, judged):
            confirmed.update(places[: passing(p_values, sizes[file, benchmark])])
    return tuple(
        [
            row if row.confirmed == (at in confirmed) else _flipped(row)
            for at, row in enumerate(rows)
        ]
    )


def _flipped(row: Row) -> Row:
    """As `dataclasses.replace` would give it, in a third of the time."""
    values = list(_VALUES_OF(row))
    values[_FLAG] = not row.confirmed
    return Row(*values)


def passing(rising: Sequence[float], among: int) -> int:
    """The most p-values that pass together, where k of them each need a k times laxer level.

    This is Simes's test. The rows of one process err together, which it allows for; multiplying
    or averaging their evidence would confirm every disturbed run.
    """
    level = FAMILY_ALARM_RATE / among
    return max([k for k, p_value in enumerate(rising, 1) if p_value <= k * level], default=0)
