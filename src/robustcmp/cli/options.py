"""The options that say what to compare and how to judge it."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from robustcmp.cli import values
from robustcmp.config import PRESETS, Config, resolve
from robustcmp.pairing.devices import DevicePlan
from robustcmp.pairing.filters import Selection
from robustcmp.pipeline import Request
from robustcmp.settings import BOOTSTRAP_SETTINGS, RULES, TIMINGS, Settings, require_choice

_RULE_VARIABLE = "ROBUSTCMP_RULE"


def add_filter_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("choosing states")
    # Both go to one list, as their order decides which benchmark an axis filter narrows.
    group.add_argument(
        "-b",
        "--benchmark",
        dest="filters",
        action="append",
        type=lambda name: ("benchmark", name),
        metavar="NAME",
        help="keep this benchmark; repeatable",
    )
    group.add_argument(
        "-a",
        "--axis",
        dest="filters",
        action="append",
        type=lambda spec: ("axis", spec),
        metavar="SPEC",
        help="keep states with N=V, N=[A,B], N=2^20 or N[pow2]=20; narrows the latest -b, "
        "or every benchmark before any -b",
    )
    group.add_argument(
        "--timing",
        choices=TIMINGS,
        help="which time to use (default: gpu, the cold GPU time; "
        "a CPU-only benchmark uses its CPU time)",
    )


def add_judging_options(parser: ArgumentParser) -> None:
    add_filter_options(parser)
    group = parser.add_argument_group("devices")
    group.add_argument("--ignore-devices", action="store_true", help="compare other GPU models")
    for side in ("reference", "compare"):
        group.add_argument(
            f"--{side}-devices",
            type=values.device_ids,
            metavar="IDS",
            help=f"the {side} side's device ids, paired by position, as 0,1 (default: all)",
        )
    group = parser.add_argument_group("judging")
    default = Settings()
    group.add_argument(
        "--rule",
        choices=RULES,
        help=f"nvbench gives the verdicts of NVBench's own tool (default: ${_RULE_VARIABLE}, "
        f"else {default.rule})",
    )
    group.add_argument(
        "--preset",
        choices=PRESETS,
        help="how much evidence a verdict takes: strict asks for more, permissive for less",
    )
    group.add_argument(
        "--config", type=Path, metavar="FILE", help="settings in TOML; options override them"
    )
    group.add_argument(
        "--margin",
        type=values.margin,
        metavar="PERCENT",
        help=f"the least change that matters (default: {default.margin:.0%}%)",
    )
    group.add_argument(
        "--margin-time",
        type=values.duration,
        metavar="TIME",
        help=f"the same as a time; the larger counts (default: {default.margin_time * 1e6:g}us)",
    )
    group.add_argument(
        "--confidence",
        type=values.confidence,
        metavar="LEVEL",
        help=f"of the interval behind FAST and SLOW (default: {default.confidence:.0%}%)",
    )
    group.add_argument(
        "--same-confidence",
        type=values.confidence,
        metavar="LEVEL",
        help=f"that SAME is within the margin, one-sided (default: {default.same_confidence:.0%}%)",
    )
    group.add_argument("--seed", type=values.whole, help="of the bootstrap (default: 0)")
    group.add_argument(
        "--noise", type=Path, metavar="FILE", help="a profile from `robustcmp calibrate`"
    )


def add_jobs_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-j",
        "--jobs",
        type=values.positive_whole,
        metavar="N",
        help="processes for large folders; the report does not depend on it "
        "(default: one a core, at most 8)",
    )


def selection_from(args: Namespace) -> Selection:
    common: list[str] = []
    scopes: list[tuple[str, list[str]]] = []
    for kind, text in args.filters or ():
        if kind == "benchmark":
            scopes.append((text, []))
        else:
            (scopes[-1][1] if scopes else common).append(text)
    return Selection.parse(scopes, common)


def config_from(args: Namespace) -> Config:
    rule = args.rule
    if rule is None and (rule := os.environ.get(_RULE_VARIABLE, "").strip() or None):
        require_choice(_RULE_VARIABLE, rule, RULES)
    given = {name: getattr(args, name) for name in ("preset", "timing", *BOOTSTRAP_SETTINGS)}
    return resolve(args.config, rule=rule, profile=args.noise, **given)


def default_jobs() -> int:
    return min(os.cpu_count() or 1, 8)


def request_from(args: Namespace, *, across: str | None = None, sketches: bool = False) -> Request:
    return replace(
        Request.configured(config_from(args), across),
        selection=selection_from(args),
        devices=DevicePlan(args.reference_devices, args.compare_devices, args.ignore_devices),
        sketches=sketches,
    )
