"""The simplest account of how much some states changed: by one share, or by one amount of time.

Sizes are compared as logarithms of ratios, on which halving and doubling are equal.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from robustcmp.findings.names import Place
from robustcmp.model.measurements import Scalar
from robustcmp.model.settings import MARGIN
from robustcmp.stats.estimate import median

LIKE_SIZES = 2  # Changes that differ by this factor or more are not told as one.
TOLERANCE = 0.3  # A shift describes a change that is within this share of it, or within noise.
_NEAR = 0.15  # One number stands for changes that are within this share of it.
_FEWEST_FOR_OFFSET = 3  # Two states can share an amount of time by chance.
_LEAST_PART = 0.25  # A state lacks a shift if it shows less than this share of it.
_MOST_DISSENT = 0.1  # A shift that more than this share of the states lack is not the story.


class Role(IntEnum):
    CHANGED = auto()
    DOUBTFUL = auto()  # It may have changed in the same way.
    UNCHANGED = auto()
    UNKNOWN = auto()  # It has no measurement, so it neither counts nor contradicts.


class Item(NamedTuple):
    """One state of a population, such as a report's row or a history's series."""

    file: str | None
    benchmark: str
    axes: Mapping[str, Scalar]
    labels: Mapping[str, str]  # These are the axes' values as they are shown.
    role: Role = Role.UNCHANGED
    change: float | None = None
    time: float | None = None  # This is the time before the change, where the change is of a time.
    half_width: float = 0.0  # This is half the width of the interval of `log_change`.

    @property
    def log_change(self) -> float:
        return log_ratio(self.change or 0)

    @property
    def difference(self) -> float:
        return (self.change or 0) * (self.time or 0)

    @property
    def noise(self) -> float:
        """Even the noisiest of many items seldom errs by more than this, as a logarithm."""
        return 2 * self.half_width + MARGIN


class Shift(NamedTuple):
    """A change that many states share: a share of their times, or an offset in seconds."""

    size: float
    is_offset: bool

    def expected(self, item: Item) -> float:
        """The logarithm of the ratio by which this shift would change an item."""
        return log_ratio(self.size / (item.time or math.inf) if self.is_offset else self.size)

    def describes(self, item: Item) -> bool:
        expected = self.expected(item)
        tolerance = min(TOLERANCE * abs(expected), math.log1p(TOLERANCE))
        return abs(item.log_change - expected) <= max(item.half_width, tolerance)

    def departure(self, item: Item) -> float:
        """How much further an item moved than the shift would move it; 0 unless that is clear."""
        further = math.copysign(1, self.size) * (item.log_change - self.expected(item))
        is_clear = abs(further) > item.noise and not self.describes(item)
        return further if is_clear else 0


def log_ratio(change: float) -> float:
    return math.log(max(1 + change, 1e-16))  # A change cannot hold a smaller ratio than this.


def is_near(summary: float, change: float, noise: float) -> bool:
    """Whether a change may be told as "about" this summary, given the noise of its logarithm."""
    size = log_ratio(summary)
    return abs(log_ratio(change) - size) <= max(noise, MARGIN / 2, _NEAR * min(abs(size), 1))


def shifts_of_suite(items: Iterable[Item]) -> list[Shift]:
    """The share and the offset by which the suite moved, if nearly every benchmark shows them."""
    benchmarks: dict[Place, list[Item]] = {}
    for item in items:
        if item.time and item.change is not None:
            benchmarks.setdefault((item.file, item.benchmark), []).append(item)
    if len(benchmarks) < 2:
        return []
    groups = benchmarks.values()
    # Long states show a share most precisely, and short ones an offset.
    by_time = [sorted(group, key=lambda item: item.time or 0) for group in groups]
    share = median([median([one.change or 0 for one in own[len(own) // 2 :]]) for own in by_time])
    offset = median([_offset_of(own[: (len(own) + 1) // 2]).size for own in by_time])
    shifts = Shift(share, is_offset=False), Shift(offset, is_offset=True)
    return [shift for shift in shifts if shift.size and _is_everywhere(shift, groups)]


def _is_everywhere(shift: Shift, benchmarks: Collection[Sequence[Item]]) -> bool:
    """Only items that are precise enough to show the shift can speak for it or against it."""
    precise = [
        [item for item in items if abs(shift.expected(item)) > item.half_width]
        for items in benchmarks
    ]
    witnesses = [items for items in precise if items]
    lacking = [
        sum(item.log_change / shift.expected(item) < _LEAST_PART for item in items)
        for items in witnesses
    ]
    agreeing = sum(2 * sum(map(shift.describes, items)) > len(items) for items in witnesses)
    dissenting = sum(2 * size > len(items) for size, items in zip(lacking, witnesses, strict=True))
    return (
        agreeing > max(1, len(witnesses) / 2)
        and dissenting <= _MOST_DISSENT * len(witnesses)
        and sum(lacking) <= _MOST_DISSENT * sum(map(len, witnesses))
    )


def alike_groups(changed: Mapping[int, Item]) -> Iterator[tuple[list[int], Shift | None]]:
    """One benchmark's changed items by index, in groups that each changed by about as much.

    A group whose items changed by one amount of time, and so by unlike shares, has that offset.
    """
    left = dict(changed)
    if described := _described_by_offset(changed):
        yield described, _offset_of([left.pop(index) for index in described])
    # The most precise items set the sizes, so a noisy one can neither add a size nor bridge two.
    sizes: list[Item] = []
    for item in sorted(left.values(), key=lambda item: item.half_width):
        if all(_are_unlike(item, size) for size in sizes):
            sizes.append(item)
    groups: dict[int, list[int]] = {}
    for index, item in left.items():
        distances = [abs(item.log_change - size.log_change) for size in sizes]
        groups.setdefault(distances.index(min(distances)), []).append(index)
    for group in groups.values():
        yield group, None


def _described_by_offset(changed: Mapping[int, Item]) -> list[int]:
    """The items that share an offset, if that tells most of what changed, and no share could."""
    timed = {index: item for index, item in changed.items() if item.time}
    if len(timed) < _FEWEST_FOR_OFFSET:
        return []
    offset = _offset_of(list(timed.values()))
    # A long state may have changed for another cause, which dwarfs the offset.
    short = [index for index, item in timed.items() if abs(offset.expected(item)) > MARGIN / 2]
    described = [index for index in short if offset.describes(timed[index])]
    if len(described) < max(_FEWEST_FOR_OFFSET, len(timed) / 2, (1 - _MOST_DISSENT) * len(short)):
        return []
    by_size = sorted((timed[index] for index in described), key=lambda item: abs(item.log_change))
    if not _are_unlike(by_size[0], by_size[-1]):
        return []
    return [index for index in short if not offset.departure(timed[index])]


def _offset_of(items: Sequence[Item]) -> Shift:
    return Shift(median([item.difference for item in items]), is_offset=True)


def _are_unlike(one: Item, other: Item) -> bool:
    small, large = sorted((abs(one.log_change), abs(other.log_change)))
    return large >= LIKE_SIZES * small > 0 and large - small > one.half_width + other.half_width
