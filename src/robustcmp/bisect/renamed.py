"""Recognising a followed row at commits from before it was renamed."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from robustcmp.bisect.outcome import key_of
from robustcmp.bisect.search import Rows
from robustcmp.model.renames import Renames
from robustcmp.model.rows import Row


class Relabeller:
    def __init__(self, followed: Rows, renames: Renames) -> None:
        self._followed = followed
        self._renames = renames
        self._by_new_name: dict[Hashable, list[Row]] = defaultdict(list)
        for row in followed.values() if renames else ():
            self._by_new_name[self._new_name(row)].append(row)

    def __call__(self, row: Row) -> Row:
        """The row as the bad end names it, if it is exactly one of the followed rows."""
        matches = self._by_new_name.get(self._new_name(row), ())
        if key_of(row) in self._followed or len(matches) != 1:
            return row
        (new,) = matches
        return replace(
            row,
            benchmark=new.benchmark,
            state=new.state,
            axes=new.axes,
            axis_labels=new.axis_labels,
        )

    def _new_name(self, row: Row) -> Hashable:
        names, ignored = self._renames
        axes = frozenset(
            (names.get(axis, axis), value)
            for axis, value in row.axes.items()
            if axis not in ignored
        )
        benchmark = names.get(row.benchmark, row.benchmark)
        return row.file, benchmark, axes, row.occurrence, row.cmp_device
