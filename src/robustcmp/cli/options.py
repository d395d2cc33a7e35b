"""The options that say what to compare and how to judge it."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from robustcmp.cli import values
from robustcmp.pairing.devices import DevicePlan
from robustcmp.pairing.filters import Selection
from robustcmp.pipeline import Request
from robustcmp.rules.profile import Profile
from robustcmp.settings import TIMINGS, Settings

_SETTING_OPTIONS = ("timing", "margin", "margin_time", "confidence", "same_confidence", "seed")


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
    group.add_argument(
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


def request_from(args: Namespace, *, across: str | None = None, sketches: bool = False) -> Request:
    profile = None if args.noise is None else Profile.read(args.noise)
    digest = profile.digest() if profile else None
    given = {name: value for name in _SETTING_OPTIONS if (value := getattr(args, name)) is not None}
    return Request(
        settings=Settings(**given, noise_profile=digest, across=across),
        selection=selection_from(args),
        devices=DevicePlan(args.reference_devices, args.compare_devices, args.ignore_devices),
        profile=profile,
        sketches=sketches,
        jobs=args.jobs or min(os.cpu_count() or 1, 8),
    )
