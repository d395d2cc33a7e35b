"""Settings from a preset, a TOML file and options, each overriding the one before."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from robustcmp.compare.pairing.policies import Policy
from robustcmp.compare.rules import RULES
from robustcmp.compat.nvbench_rule import THRESHOLD_OPTIONS, thresholds_of
from robustcmp.model.options import Option, one_of, path_of
from robustcmp.model.renames import Renames
from robustcmp.model.settings import DEFAULT_RULE, MARGIN_TIME, SETTING_OPTIONS, Settings
from robustcmp.redaction import redacted
from robustcmp.support.files import as_path, uri_of

VERSION = 1
RULE_VARIABLE = "ROBUSTCMP_RULE"

RULE = Option(
    "rule",
    DEFAULT_RULE,
    one_of([name for name, rule in RULES.items() if rule.is_selectable]),
    "rule",
    f"nvbench gives the verdicts of NVBench's own tool "
    f"(default: ${RULE_VARIABLE}, else {DEFAULT_RULE})",
)
_PRESET = Option(
    "preset",
    "default",
    one_of(("default", "strict", "permissive")),
    "preset.name",
    "how much evidence a verdict takes: strict asks for more, permissive for less",
)


def _location(given: str | Path) -> str | Path:
    return uri_of(given) or Path(given)


_NOISE = Option(
    "noise",
    None,
    path_of("a noise profile or a store", "PATH")._replace(normalise=_location, parse=_location),
    "bootstrap.noise",
    "a profile from `robustcmp calibrate`, or a store from `robustcmp record`",
)
OPTIONS = {one.name: one for one in (RULE, _PRESET, *SETTING_OPTIONS, _NOISE, *THRESHOLD_OPTIONS)}


class Config(NamedTuple):
    """The effective value of every option, for all rules."""

    values: Mapping[str, Any]
    unused: tuple[str, ...]  # These options were set, but the chosen rule does not read them.
    given: frozenset[str]  # The user chose these fields of Settings, directly or through a preset.
    renames: Renames
    policies: tuple[Policy, ...]
    names_margin_time: bool

    @property
    def noise(self) -> Path | str | None:
        return None if _NOISE.name in self.unused else self.values[_NOISE.name]

    def settings(self) -> Settings:
        """Only what the chosen rule reads, so that reports judged alike can merge."""
        rule = RULES[self.values[RULE.name]]
        own, limits = (
            {
                one.name.rpartition(".")[2]: self.values[one.name]
                for one in options
                if one.name in rule.options
            }
            for options in (SETTING_OPTIONS, THRESHOLD_OPTIONS)
        )
        if own.get("margin_time") == MARGIN_TIME:
            own["margin_time_is_explicit"] = self.names_margin_time
        return Settings(
            rule=rule.name, thresholds=thresholds_of(**limits) if limits else None, **own
        )

    def warnings(self) -> Iterator[str]:
        rule = RULES[self.values[RULE.name]]
        margins = (
            value
            for one in self.policies
            for value in (one.overrides.margin, one.overrides.margin_time)
        )
        if "margin" not in rule.options and any(value is not None for value in margins):
            yield f"the {rule.name} rule does not hold times against the margins of policies"
        if not self.unused:
            return
        names = ", ".join(OPTIONS[name].key.removeprefix("bootstrap.") for name in self.unused)
        other = next(one.name for one in RULES.values() if self.unused[0] in one.options)
        yield f"the {rule.name} rule does not use {names}; only `--rule {other}` does"

    def to_toml(self) -> str:
        tables: dict[str, list[str]] = {"": [f"version = {VERSION}"]}
        for name, option in OPTIONS.items():
            table, _, leaf = option.key.rpartition(".")
            lines = tables.setdefault(table, [f"[{table}]"])
            if (value := self.values[name]) is not None:
                value = str(value.absolute()) if isinstance(value, Path) else value
                lines.append(f"{leaf} = {_toml(value)}")
        if self.renames.ignored_axes:
            tables[""].append(f"ignore_axes = {_toml(self.renames.ignored_axes)}")
        if names := self.renames.names.items():
            tables["rename"] = ["[rename]", *(f"{_toml(old)} = {_toml(new)}" for old, new in names)]
        policies = (
            ["[[policy]]", *(f"{key} = {_toml(value)}" for key, value in one.table().items())]
            for one in self.policies
        )
        return "\n\n".join(map("\n".join, [*tables.values(), *policies])) + "\n"


def _toml(value: object) -> str:
    """TOML spells texts, numbers and lists as JSON does, but for the character DEL."""
    return redacted(json.dumps(value, ensure_ascii=False)).replace("\x7f", "\\u007f")


def read_config(options: Mapping[str, Any]) -> Config:
    """`options` go by their names; one that is None or absent was not given."""
    path = None if options.get("config") is None else as_path(options["config"])
    given = {
        name: option.domain.checked(name, options[name])
        for name, option in OPTIONS.items()
        if options.get(name) is not None
    }
    stored, renames, policies = ({}, Renames(), ()) if path is None else _read(path)
    chosen = stored | given
    preset = chosen.get(_PRESET.name, _PRESET.default)
    base = {name: one.presets.get(preset, one.default) for name, one in OPTIONS.items()}
    values = base | chosen
    idle = {name for rule in RULES.values() for name in rule.options}
    idle -= set(RULES[values[RULE.name]].options)
    # A dumped file names every key, so only a value other than the preset's was meant to act.
    unused = (
        name for name in OPTIONS if name in idle and (name in given or values[name] != base[name])
    )
    named = (
        one.name
        for one in SETTING_OPTIONS
        if one.name in chosen or (one.presets and _PRESET.name in chosen)
    )
    renames = renames.joined(Renames.parse(options.get("rename"), options.get("ignore_axes")))
    is_dump = all(one.name in stored for one in SETTING_OPTIONS)
    names_margin_time = "margin_time" in (given if is_dump else chosen)
    return Config(values, tuple(unused), frozenset(named), renames, policies, names_margin_time)


def _read(path: Path) -> tuple[dict[str, Any], Renames, tuple[Policy, ...]]:
    from robustcmp.compare.config_file import read_file  # It loads msgspec.

    found, renames, policies = read_file(path, list(OPTIONS.values()), VERSION)
    values = {name: path.parent / x if isinstance(x, Path) else x for name, x in found.items()}
    return values, renames, policies
