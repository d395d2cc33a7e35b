"""The options that say what to compare, how to judge it, and where to write the result."""

import os
from argparse import ArgumentParser, Namespace, _ArgumentGroup
from collections.abc import Collection
from pathlib import Path
from typing import Any

from robustcmp.compare.config import OPTIONS, RULE, RULE_VARIABLE
from robustcmp.model.options import Option
from robustcmp.support import quantities


def add_filter_options(parser: ArgumentParser, *, has_timing: bool = True) -> _ArgumentGroup:
    group = parser.add_argument_group("choosing states")
    group.add_argument(
        "--file",
        dest="files",
        action="append",
        default=[],
        metavar="GLOB",
        help="keep these files of a folder; repeatable",
    )
    # Both go to one list, as their order decides which benchmark an axis filter narrows.
    group.add_argument(
        "-b",
        "--benchmark",
        dest="filters",
        action="append",
        type=lambda name: ("benchmark", name),
        metavar="NAME",
        help="keep this benchmark, or those that a glob matches; repeatable",
    )
    group.add_argument(
        "-a",
        "--axis",
        dest="filters",
        action="append",
        type=lambda spec: ("axis", spec),
        metavar="SPEC",
        help="keep states with N=V, N=[A,B], N=2^20, N[pow2]=20 or N=LOW..HIGH; "
        "narrows the latest -b, or every benchmark before any -b",
    )
    if has_timing:
        _add_flag(group, OPTIONS["timing"])
    return group


def add_rename_options(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--rename",
        action="append",
        metavar="OLD=NEW",
        help="pair a file, benchmark or axis with its new name; repeatable",
    )
    group.add_argument(
        "--ignore-axis",
        dest="ignore_axes",
        action="append",
        metavar="NAME",
        help="pair states whatever this axis holds, as when one side lacks it; repeatable",
    )


def add_judging_options(parser: ArgumentParser, names: Collection[str] = OPTIONS) -> None:
    add_rename_options(add_filter_options(parser))
    group = parser.add_argument_group("devices")
    group.add_argument("--ignore-devices", action="store_true", help="compare other GPU models")
    for side in ("reference", "compare"):
        group.add_argument(
            f"--{side}-devices",
            type=quantities.device_ids,
            metavar="IDS",
            help=f"the {side} side's device ids, paired by position, as 0,1 (default: all)",
        )
    add_setting_options(parser, names)


def add_setting_options(parser: ArgumentParser, names: Collection[str] = OPTIONS) -> None:
    """--config, and the flags of these options."""
    group = parser.add_argument_group("judging")
    group.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="settings and policies in TOML; options override them",
    )
    for option in OPTIONS.values():
        if option.help and option.name in names and option.name != "timing":
            _add_flag(group, option)


def _add_flag(group: _ArgumentGroup, option: Option) -> None:
    """A flag that was not given is None, so that a configuration can set its option."""
    flag, domain = f"--{option.name.replace('_', '-')}", option.domain
    text = (option.help or "").replace("%", "%%")
    if domain.parse is None:
        group.add_argument(flag, action="store_true", default=None, help=text)
    else:
        group.add_argument(
            flag, type=domain.parse, choices=domain.choices, metavar=domain.metavar, help=text
        )


def add_jobs_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-j",
        "--jobs",
        type=quantities.positive_whole,
        metavar="N",
        help="processes for large folders; the report does not depend on it "
        "(default: one a core, at most 8)",
    )


def filters_from(args: Namespace) -> dict[str, Any]:
    """The --file, -b and -a options, as the library's keywords."""
    common: list[str] = []
    scopes: list[tuple[str, list[str]]] = []
    for kind, text in args.filters or ():
        if kind == "benchmark":
            scopes.append((text, []))
        else:
            (scopes[-1][1] if scopes else common).append(text)
    return {"benchmarks": scopes, "axes": common, "files": args.files}


def keywords_from(args: Namespace) -> dict[str, Any]:
    """A command's options, as the library's keywords."""
    given = vars(args)
    rule = given.get("rule")
    if (
        rule is None
        and "rule" in given
        and (rule := os.environ.get(RULE_VARIABLE, "").strip() or None)
    ):
        RULE.domain.checked(RULE_VARIABLE, rule)
    return (
        given
        | filters_from(args)
        | {
            "rule": rule,
            "ref_devices": given.get("reference_devices"),
            "cmp_devices": given.get("compare_devices"),
            "jobs": given.get("jobs", 1) or default_jobs(),
        }
    )


def default_jobs() -> int:
    return min(os.cpu_count() or 1, 8)
