"""Everything that can change a verdict. Reports with unequal settings do not merge."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from robustcmp.errors import RobustcmpError

RULES = ("bootstrap",)
TIMINGS = ("gpu", "cpu", "batch")

MARGIN = 0.02
MARGIN_TIME = 0.5e-6
CONFIDENCE = 0.99
SAME_CONFIDENCE = 0.85


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """How a report was judged. Margins and confidences are fractions; times are seconds."""

    rule: str = "bootstrap"
    timing: str = "gpu"
    margin: float = MARGIN
    margin_time: float = MARGIN_TIME
    confidence: float = CONFIDENCE  # two-sided, for the interval and so for FAST and SLOW
    same_confidence: float = SAME_CONFIDENCE  # one-sided, against each end of the margin
    seed: int = 0
    noise_profile: str | None = None  # a digest of the profile's content
    across: str | None = None

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        return cls(**stored)

    def __post_init__(self) -> None:
        require_choice("rule", self.rule, RULES)
        require_choice("timing", self.timing, TIMINGS)
        _require_range("margin", self.margin, 0, 1, "a fraction below 1, such as 0.02")
        _require_range("margin_time", self.margin_time, 0, math.inf, "seconds, such as 0.5e-6")
        for name in ("confidence", "same_confidence"):
            _require_range(name, getattr(self, name), 0.5, 1, "at least 0.5 and below 1")
        if not isinstance(self.seed, int) or self.seed < 0:
            raise RobustcmpError(f"seed must be a whole number from 0 up, not {self.seed!r}")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise RobustcmpError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _require_range(name: str, value: object, least: float, bound: float, wanted: str) -> None:
    if not isinstance(value, int | float) or not least <= value < bound:
        raise RobustcmpError(f"{name} must be {wanted}, not {value!r}")
