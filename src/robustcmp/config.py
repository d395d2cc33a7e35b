"""Settings from a preset, a TOML file and options, each overriding the one before."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from robustcmp.errors import RobustcmpError
from robustcmp.settings import (
    BOOTSTRAP_SETTINGS,
    Settings,
    Thresholds,
    require_choice,
    require_setting,
)

VERSION = 1
_MAX_BYTES = 1 << 20

# Each key of the file, in the order written, and the setting that it holds.
_KEYS = {
    "rule": "rule",
    "timing": "timing",
    "preset.name": "preset",
    **{f"bootstrap.{name}": name for name in BOOTSTRAP_SETTINGS},
    "bootstrap.noise": "profile",
    "clear_gap.relative": "gap",
    "same.center_relative": "centre",
    "same.overlap_fraction": "overlap",
    "same.relative_dispersion_ceiling": "noise",
    "bulk.sample_coverage": "sample_coverage",
    "bulk.support_coverage": "support_coverage",
    "bulk.rare_support.sample_fraction": "rare",
    "bulk.rare_support.max_removed_sample_fraction": "most_rare",
}
_TABLES = {key.rpartition(".")[0] for key in _KEYS if "." in key}
_USED_BY = {
    "bootstrap": (*BOOTSTRAP_SETTINGS, "profile"),
    "nvbench": tuple(field.name for field in fields(Thresholds)),
}
_DEFAULTS = {"profile": None, **asdict(Settings()), **asdict(Thresholds())}

# Under either rule, strict asks for more evidence before any verdict, and permissive for less.
PRESETS: dict[str, dict[str, float]] = {
    "default": {},
    "strict": {
        "confidence": 0.999,
        "same_confidence": 0.95,
        **asdict(Thresholds(0.01, 0.0025, 0.75, 0.01, 0.995, 0.9, 0.001, 0.005)),
    },
    "permissive": {
        "confidence": 0.95,
        "same_confidence": 0.75,
        **asdict(Thresholds(0.0025, 0.01, 0.25, 0.05, 0.9, 0.6, 0.001, 0.02)),
    },
}


@dataclass(frozen=True, slots=True)
class Config:
    """The effective value of every setting, for both rules."""

    values: Mapping[str, Any]
    unused: tuple[str, ...]  # the keys that were set, and that the chosen rule does not read
    given: frozenset[str]  # the fields of Settings that were chosen, be it through a preset

    @property
    def profile(self) -> Path | None:
        return None if "bootstrap.noise" in self.unused else self.values["profile"]

    def settings(self) -> Settings:
        """Only what the chosen rule reads, so that reports judged alike can merge."""
        rule, timing = self.values["rule"], self.values["timing"]
        used = {name: self.values[name] for name in _USED_BY[rule] if name != "profile"}
        if rule == "nvbench":
            return Settings(rule=rule, timing=timing, thresholds=Thresholds(**used))
        return Settings(rule=rule, timing=timing, **used)

    def warnings(self) -> tuple[str, ...]:
        rule = self.values["rule"]
        (other,) = _USED_BY.keys() - {rule}
        names = ", ".join(key.removeprefix("bootstrap.") for key in self.unused)
        warning = f"the {rule} rule does not use {names}; only `--rule {other}` does"
        return (warning,) if self.unused else ()

    def to_toml(self) -> str:
        lines, open_table = [f"version = {VERSION}"], ""
        for key, name in _KEYS.items():
            table, _, leaf = key.rpartition(".")
            if table != open_table:
                lines.append(f"\n[{table}]")
                open_table = table
            if (value := self.values[name]) is not None:
                value = str(value.absolute()) if isinstance(value, Path) else value
                lines.append(f"{leaf} = {json.dumps(value, ensure_ascii=False)}")
        return "\n".join(lines) + "\n"


def resolve(path: Path | None, **options: Any) -> Config:
    """`options` are named as the settings in `_KEYS`; one that is None was not given."""
    given = {name: _checked(name, x, name) for name, x in options.items() if x is not None}
    chosen = ({} if path is None else _read(path)) | given
    named = {*chosen, *(("confidence", "same_confidence") if "preset" in chosen else ())}
    base = _DEFAULTS | PRESETS[chosen.setdefault("preset", "default")]
    values = base | chosen
    idle = {name for rule, names in _USED_BY.items() if rule != values["rule"] for name in names}
    # A dumped file names every key, so only a value other than the preset's was meant to act.
    meant = {name for name in idle if name in given or values[name] != base[name]}
    unused = tuple(key for key, name in _KEYS.items() if name in meant)
    return Config(values, unused, frozenset(named & {"timing", *BOOTSTRAP_SETTINGS}))


def _checked(name: str, value: Any, label: str) -> Any:
    if name == "preset":
        require_choice(label, value, PRESETS)
    elif name != "profile":
        require_setting(name, value, label)
    elif not isinstance(value, str | Path) or not value:
        raise RobustcmpError(f"{label} must be the path of a noise profile, not {value!r}")
    return float(value) if isinstance(value, int) and name != "seed" else value


def _read(path: Path) -> dict[str, Any]:
    try:
        document = _load(path)
        _require_version(document.pop("version", None))
        found = {_KEYS[key]: _checked(_KEYS[key], x, key) for key, x in _entries(document, "")}
    except RobustcmpError as error:
        raise RobustcmpError(f"{path}: {error}") from None
    if "profile" in found:
        found["profile"] = path.parent / found["profile"]
    return found


def _load(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise RobustcmpError("is too large for a configuration")
        # A Windows shell saves `--dump-config > FILE` as UTF-16.
        return tomllib.loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise RobustcmpError(f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RobustcmpError(f"is not valid TOML: {error}") from None


def _require_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise RobustcmpError(f"needs the line `version = {VERSION}` at its top")
    if version > VERSION:
        raise RobustcmpError(
            f"is a configuration of version {version}, "
            f"but this robustcmp reads up to version {VERSION}; upgrade it"
        )


def _entries(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = prefix + name
        if key in _TABLES and isinstance(value, dict):
            yield from _entries(value, f"{key}.")
        elif key in _TABLES:
            raise RobustcmpError(f"{key} must be a table, as in [{key}]")
        elif key in _KEYS:
            yield key, value
        else:
            raise RobustcmpError(f"has the unknown key {key!r}{_hint(key)}")


def _hint(key: str) -> str:
    from difflib import get_close_matches

    misplaced = [known for known in _KEYS if known.split(".")[-1] == key.split(".")[-1]]
    near = misplaced or get_close_matches(key, [*_KEYS, *_TABLES], 1)
    return f"; did you mean {near[0]!r}?" if near else ""
