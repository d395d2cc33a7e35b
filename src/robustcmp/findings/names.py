"""Short names that tell a report's benchmarks and rows apart, even where all are called `base`."""

from collections import Counter
from collections.abc import Iterable, Sequence

from robustcmp.model.keys import program_of
from robustcmp.model.rows import Row
from robustcmp.support.escaping import shorten

Place = tuple[str | None, str]  # A place is a file, and a benchmark in it.

_MOST_NAMED = 3
_LONGEST_NAME = 80


class Names:
    def __init__(self, places: Iterable[Place]) -> None:
        self._places = set(places)
        self._benchmarks_in = Counter(file for file, _ in self._places)
        self._files_with = Counter(benchmark for _, benchmark in self._places)

    def whole(self, place: Place) -> str:
        """The benchmark if there is one file; else the program, and the benchmark if it helps."""
        file, benchmark = place
        if file is None or (benchmark and len(self._benchmarks_in) == 1):
            return benchmark
        program = program_of(file)
        is_stock_name = self._benchmarks_in[file] == 1 and self._files_with[benchmark] > 1
        return program if is_stock_name or benchmark in ("", program) else f"{program}/{benchmark}"

    def of_place(self, place: Place) -> str:
        return shorten(self.whole(place), _LONGEST_NAME)

    def of_places(self, places: Sequence[Place]) -> str:
        if len(places) <= _MOST_NAMED:
            *others, last = sorted(map(self.of_place, places))
            return f"{', '.join(others)} and {last}" if others else last
        noun = "programs" if len({file for file, _ in places}) == len(places) else "benchmarks"
        if len(places) == len(self._places):
            return f"all {len(places):,} {noun}"
        first, second = map(self.of_place, places[:2])
        return f"{first}, {second} and {len(places) - 2:,} more {noun}"


def row_name(row: Row, rows: Sequence[Row], names: Names) -> str:
    """A row by its program and by the axes that vary within its benchmark."""
    peers = [peer for peer in rows if peer.benchmark == row.benchmark and peer.file == row.file]
    words = [
        f"{axis}={label}"
        for axis, label in row.axis_labels.items()
        if any(peer.axis_labels.get(axis) != label for peer in peers)
    ]
    if any(peer.cmp_device != row.cmp_device for peer in peers):
        words.insert(0, f"Device={row.cmp_device}")
    if row.occurrence:
        words.append(f"#{row.occurrence + 1}")
    place = names.of_place((row.file, row.benchmark))
    return f"{place} {shorten(' '.join(words), _LONGEST_NAME)}".strip()
