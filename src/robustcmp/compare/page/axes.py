"""The values of each axis in their natural order, which sorting and the grids follow."""

from collections.abc import Sequence
from typing import Any

from robustcmp.model.rows import Row
from robustcmp.output.page.ordering import natural_order, value_order
from robustcmp.support.escaping import plain


class Axes:
    def __init__(self, rows: Sequence[Row]) -> None:
        values: dict[str, dict[str, Any]] = {}
        for row in rows:
            for name, label in row.axis_labels.items():
                values.setdefault(name, {}).setdefault(label, row.axes.get(name, label))
        self._places = {name: place for place, name in enumerate(values)}
        self._ranks = {name: _ranks(labels) for name, labels in values.items()}

    @property
    def varying(self) -> list[str]:
        names = (plain(name) for name, ranks in self._ranks.items() if len(ranks) > 1)
        return sorted(names, key=natural_order)

    def coordinates(self, row: Row) -> tuple[tuple[int, int], ...]:
        """For each of the row's axes, its place among the axes and the rank of its value."""
        labels = row.axis_labels.items()
        return tuple((self._places[name], self._ranks[name][label]) for name, label in labels)

    def for_script(self) -> list[dict[str, Any]]:
        return [
            {"name": plain(name), "labels": list(map(plain, ranks))}
            for name, ranks in self._ranks.items()
        ]


def _ranks(values: dict[str, Any]) -> dict[str, int]:
    """`values` has the value behind each label."""
    labels = sorted(values, key=lambda label: value_order(values[label]))
    return {label: rank for rank, label in enumerate(labels)}
