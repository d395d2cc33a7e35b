"""Everything that can change a verdict. Reports with unequal settings do not merge."""

from dataclasses import dataclass

from robustcmp.model.options import (
    LEVEL,
    MARGIN_SHARE,
    SECONDS,
    SWITCH,
    WHOLE,
    Checked,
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
class Thresholds:
    """What the nvbench rule asked for, as fractions. Its keys and defaults are in compat/."""

    gap: float  # The least gap between the two ranges, for FAST and SLOW.
    centre: float  # For SAME, the most between the centres, or between a sample and its partner.
    overlap: float  # The share of the narrower range that must lie within the other.
    noise: float  # The greatest noise at which summaries alone give SAME.
    sample_coverage: float  # The share of the samples that need a partner.
    support_coverage: float  # The same for their distinct values.
    rare: float  # A value is rare if it holds less than this share of the samples.
    most_rare: float  # Rare values are set aside if together they hold no more than this share.


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings(Checked):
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
    # The default margin time gives way to what the data shows, unless it was asked for by name.
    margin_time_is_explicit: bool = False
    noise_profile: str | None = None  # This is a digest of the profile's content.
    across: str | None = None
    thresholds: Thresholds | None = None  # Only the nvbench rule has them.


SETTING_OPTIONS = options_of(Settings)
