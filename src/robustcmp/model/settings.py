"""Everything that can change a verdict. Reports with unequal settings do not merge."""

from dataclasses import dataclass

from robustcmp.model.options import (
    LEVEL,
    MARGIN_SHARE,
    SECONDS,
    SHARE,
    SIZE,
    SWITCH,
    WHOLE,
    one_of,
    option,
    options_of,
)

TIMINGS = ("gpu", "cpu", "batch")
DEFAULT_RULE = "bootstrap"

MARGIN = 0.02
MARGIN_TIME = 0.5e-6
CONFIDENCE = 0.99
SAME_CONFIDENCE = 0.85


@dataclass(frozen=True, slots=True)
class _Checked:
    def __post_init__(self) -> None:
        kind: type = type(self)
        for one in options_of(kind):
            one.domain.checked(one.name, getattr(self, one.name))


@dataclass(frozen=True, slots=True)
class Thresholds(_Checked):
    """What the nvbench rule asks for. All are fractions."""

    # The least gap between the two ranges, for FAST and SLOW.
    gap: float = option(0.005, SIZE, "clear_gap.relative", strict=0.01, permissive=0.0025)
    # The greatest distance between the centres, or between a sample and its partner, for SAME.
    centre: float = option(0.005, SIZE, "same.center_relative", strict=0.0025, permissive=0.01)
    # The share of the narrower range that must lie within the other.
    overlap: float = option(0.5, SHARE, "same.overlap_fraction", strict=0.75, permissive=0.25)
    # The greatest noise at which summaries alone give SAME.
    noise: float = option(
        0.02, SIZE, "same.relative_dispersion_ceiling", strict=0.01, permissive=0.05
    )
    # The shares of the samples, and of their distinct values, that need a partner.
    sample_coverage: float = option(
        0.97, SHARE, "bulk.sample_coverage", strict=0.995, permissive=0.9
    )
    support_coverage: float = option(
        0.8, SHARE, "bulk.support_coverage", strict=0.9, permissive=0.6
    )
    # A value is rare if it holds less than this share of the samples.
    rare: float = option(0.001, SHARE, "bulk.rare_support.sample_fraction")
    # Rare values are set aside if together they hold no more than this share.
    most_rare: float = option(
        0.01, SHARE, "bulk.rare_support.max_removed_sample_fraction", strict=0.005, permissive=0.02
    )


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings(_Checked):
    """How a report was judged. Margins and confidences are fractions; times are seconds."""

    rule: str = DEFAULT_RULE
    timing: str = option(
        "gpu",
        one_of(TIMINGS),
        "timing",
        "which time to use (default: gpu, the cold GPU time, or a CPU-only benchmark's CPU time)",
    )
    margin: float = option(
        MARGIN,
        MARGIN_SHARE,
        "bootstrap.margin",
        f"the least change that matters (default: {MARGIN:.0%})",
    )
    margin_time: float = option(
        MARGIN_TIME,
        SECONDS,
        "bootstrap.margin_time",
        f"the same as a time; the larger counts (default: {MARGIN_TIME * 1e6:g}us)",
    )
    confidence: float = option(
        CONFIDENCE,
        LEVEL,
        "bootstrap.confidence",
        f"of the interval behind FAST and SLOW (default: {CONFIDENCE:.0%})",
        strict=0.999,
        permissive=0.95,
    )
    same_confidence: float = option(
        SAME_CONFIDENCE,
        LEVEL,
        "bootstrap.same_confidence",
        f"that SAME is within the margin, one-sided (default: {SAME_CONFIDENCE:.0%})",
        strict=0.95,
        permissive=0.75,
    )
    seed: int = option(0, WHOLE, "bootstrap.seed", "of the bootstrap (default: 0)")
    different_machines: bool = option(
        False,
        SWITCH,
        "bootstrap.different_machines",
        "the sides ran on different machines or cards of one model, so allow for their difference",
    )
    noise_profile: str | None = None  # a digest of the profile's content
    across: str | None = None
    thresholds: Thresholds | None = None  # with the nvbench rule only


SETTING_OPTIONS = options_of(Settings)
THRESHOLD_PREFIX = "thresholds."
THRESHOLD_OPTIONS = options_of(Thresholds, THRESHOLD_PREFIX)
