"""Every rule. Other code asks a rule's record what it does, and never compares its name."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from robustcmp.compat import legacy_rule as legacy
from robustcmp.compat import nvbench_rule as nvbench
from robustcmp.compat.nvbench_rule import THRESHOLD_OPTIONS
from robustcmp.errors import RobustcmpError
from robustcmp.judge import decide as bootstrap
from robustcmp.judge.verdict import MeasuredPair, Verdict
from robustcmp.model.settings import DEFAULT_RULE, SETTING_OPTIONS, Settings


class Rule(NamedTuple):
    name: str
    judge: Callable[[Sequence[MeasuredPair]], Iterable[Verdict]]
    options: tuple[str, ...] = ("timing",)  # The rule reads only these.
    reads_samples: bool = True
    is_selectable: bool = True  # `--rule` can choose it.
    # A statistical rule gives a confidence interval, a p-value and a margin, and pools repeated
    # runs. The others give each side a range, and print only what NVBench's tools print.
    is_statistical: bool = False


BOOTSTRAP = Rule(
    DEFAULT_RULE,
    bootstrap.judge_pairs,
    (*(one.name for one in SETTING_OPTIONS), "noise"),
    is_statistical=True,
)
NVBENCH = Rule(
    "nvbench", partial(map, nvbench.judge), ("timing", *(one.name for one in THRESHOLD_OPTIONS))
)
LEGACY = Rule("legacy", partial(map, legacy.judge), reads_samples=False, is_selectable=False)

RULES = {rule.name: rule for rule in (BOOTSTRAP, NVBENCH, LEGACY)}


def rule_of(settings: Settings) -> Rule:
    return RULES[settings.rule]


def require_statistical(settings: Settings, feature: str) -> None:
    if not rule_of(settings).is_statistical:
        raise RobustcmpError(
            f"{feature} needs the {BOOTSTRAP.name} rule, but the {settings.rule} rule is chosen"
        )
