"""Everything that can change a verdict. Reports with unequal settings do not merge."""

import math
import sys
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self, cast

from robustcmp.errors import RobustcmpError

RULES = ("bootstrap", "nvbench")
LEGACY_RULE = "legacy"  # only `nvbench-compare-legacy` judges by it
TIMINGS = ("gpu", "cpu", "batch")

MARGIN = 0.02
MARGIN_TIME = 0.5e-6
CONFIDENCE = 0.99
SAME_CONFIDENCE = 0.85


@dataclass(frozen=True, slots=True)
class Thresholds:
    """What the nvbench rule asks for. All are fractions."""

    gap: float = 0.005  # between the intervals, for FAST and SLOW
    centre: float = 0.005  # between the centres, or a sample and its partner, for SAME
    overlap: float = 0.5  # of the narrower interval
    noise: float = 0.02  # the most at which summaries alone give SAME
    sample_coverage: float = 0.97  # of the samples need a partner
    support_coverage: float = 0.8  # of the distinct values need one
    rare: float = 0.001  # a value is rare below this share of the samples
    most_rare: float = 0.01  # rare values are set aside if they are no more than this together

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            require_setting(name, value)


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
    thresholds: Thresholds | None = None  # with the nvbench rule only

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        found = stored.get("thresholds")
        return cls(**{**stored, "thresholds": None if found is None else Thresholds(**found)})

    def __post_init__(self) -> None:
        if self.rule != LEGACY_RULE:
            require_setting("rule", self.rule)
        for name in ("timing", *BOOTSTRAP_SETTINGS):
            require_setting(name, getattr(self, name))

    def require_bootstrap(self, feature: str) -> None:
        if self.rule != "bootstrap":
            raise RobustcmpError(
                f"{feature} needs the bootstrap rule, but the {self.rule} rule is chosen"
            )


BOOTSTRAP_SETTINGS = ("margin", "margin_time", "confidence", "same_confidence", "seed")
_CHOICES = {"rule": RULES, "timing": TIMINGS}
_LEVEL = (0.5, 1, "at least 0.5 and below 1, such as 0.99")
_SIZE = (0, sys.float_info.max, "a finite number from 0 up")
_SHARE = (0, math.nextafter(1, 2), "a fraction from 0 to 1")
_RANGES: dict[str, tuple[float, float, str]] = {  # the least, the bound, and both in words
    "margin": (0, 1, "a fraction below 1, such as 0.02"),
    "margin_time": (0, sys.float_info.max, "a number of seconds, such as 0.5e-6"),
    "seed": (0, math.inf, "a whole number from 0 up"),
    **dict.fromkeys(("confidence", "same_confidence"), _LEVEL),
    **dict.fromkeys(("gap", "centre", "noise"), _SIZE),
    **dict.fromkeys(("overlap", "sample_coverage", "support_coverage"), _SHARE),
    **dict.fromkeys(("rare", "most_rare"), _SHARE),
}


def require_setting(name: str, value: object, label: str | None = None) -> None:
    """Check a field of Settings or Thresholds; `label` is what the user calls it."""
    if name in _CHOICES:
        require_choice(label or name, value, _CHOICES[name])
        return
    least, bound, wanted = _RANGES[name]
    is_number = isinstance(value, int) or (isinstance(value, float) and name != "seed")
    if isinstance(value, bool) or not is_number or not least <= cast(float, value) < bound:
        raise RobustcmpError(f"{label or name} must be {wanted}, not {value!r}")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise RobustcmpError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
