"""A run folder's record of what was asked, what has run, and how it is judged."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from robustcmp.errors import RobustcmpError
from robustcmp.files import load_document, write_whole
from robustcmp.pairing.devices import DevicePlan
from robustcmp.pairing.filters import Selection
from robustcmp.pipeline import Request
from robustcmp.rules.profile import Profile
from robustcmp.runfolder import MANIFEST
from robustcmp.settings import Settings
from robustcmp.stats.sequential import MOST_LOOKS

FORMAT = "robustcmp-run-folder"
VERSION = 1
SIDES = ("ref", "cmp")


@dataclass(frozen=True, slots=True)
class Recipe:
    """What is measured. Runs of different recipes never share a folder."""

    commands: dict[str, list[str]]  # by side, with the common arguments
    commits: dict[str, str] | None = None
    build: str | None = None
    programs: dict[str, str] = field(default_factory=dict)  # digests of what the commands name


@dataclass(slots=True)
class Round:
    commands: dict[str, list[str]]  # by side, in the order in which they run
    seconds: dict[str, float] = field(default_factory=dict)  # of the sides that have finished

    @property
    def is_finished(self) -> bool:
        return all(side in self.seconds for side in SIDES)


@dataclass(slots=True)
class Manifest:
    folder: Path
    recipe: Recipe
    request: Request
    max_rounds: int
    file: str = ""  # the name that rows carry: the program's, as in reduce.json
    warnings: list[str] = field(default_factory=list)
    is_out_of_time: bool = False
    rounds: list[Round] = field(default_factory=list)

    def result_path(self, number: int, side: str) -> Path:
        return self.folder / f"round-{number:02}" / f"{side}.json"

    def complete(self, asked: Request) -> Request:
        """`asked`, with the run's own options wherever it names none."""
        own = self.request
        given = {name: getattr(asked.settings, name) for name in asked.given}
        profile = asked.profile or own.profile
        given["noise_profile"] = profile.digest() if profile else None
        devices = asked.devices if asked.devices.is_explicit else own.devices
        ignore_models = asked.devices.ignore_models or own.devices.ignore_models
        return replace(
            asked,
            settings=replace(own.settings, **given),
            selection=asked.selection or own.selection,
            devices=replace(devices, ignore_models=ignore_models),
            profile=profile,
        )

    def save(self) -> None:
        request = self.request
        if request.profile:
            path = _profile_path(self.folder, request.settings)
            if not path.exists():
                write_whole(path, request.profile.to_json())
        scopes = [[name, [one.spec for one in axes]] for name, axes in request.selection.scopes]
        document = {
            "format": FORMAT,
            "version": VERSION,
            "recipe": asdict(self.recipe),
            "settings": asdict(request.settings),
            "filters": {"benchmarks": scopes, "axes": [one.spec for one in request.selection.axes]},
            "devices": asdict(request.devices),
            "max_rounds": self.max_rounds,
            "file": self.file,
            "warnings": self.warnings,
            "is_out_of_time": self.is_out_of_time,
            "rounds": [asdict(one) for one in self.rounds],
        }
        write_whole(self.folder / MANIFEST, json.dumps(document, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        document = load_document(path, FORMAT, VERSION)
        try:
            manifest = cls(
                folder=folder,
                recipe=_read_recipe(document["recipe"]),
                request=_read_request(folder, document),
                max_rounds=int(document["max_rounds"]),
                file=str(document["file"]),
                warnings=list(map(str, document["warnings"])),
                is_out_of_time=bool(document["is_out_of_time"]),
                rounds=list(map(_read_round, document["rounds"])),
            )
            if not 0 < manifest.max_rounds <= MOST_LOOKS or len(manifest.rounds) > MOST_LOOKS:
                raise ValueError("the number of rounds is out of range")
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise RobustcmpError(f"{path}: is damaged ({error!r})") from None
        return manifest


def _read_commands(entry: Any) -> dict[str, list[str]]:
    commands = {side: list(map(str, words)) for side, words in entry["commands"].items()}
    if commands.keys() != set(SIDES):
        raise ValueError("each side needs a command")
    return commands


def _read_recipe(entry: Any) -> Recipe:
    commits = {side: str(entry["commits"][side]) for side in SIDES} if entry["commits"] else None
    return Recipe(_read_commands(entry), commits, entry["build"], dict(entry["programs"]))


def _read_round(entry: Any) -> Round:
    seconds = {side: float(spent) for side, spent in entry["seconds"].items()}
    return Round(_read_commands(entry), seconds)


def _read_request(folder: Path, document: Any) -> Request:
    settings = Settings.from_stored(document["settings"])
    filters, devices = document["filters"], document["devices"]
    ref, cmp = (None if devices[s] is None else tuple(map(int, devices[s])) for s in SIDES)
    return Request(
        settings=settings,
        selection=Selection.parse(list(map(tuple, filters["benchmarks"])), filters["axes"]),
        devices=DevicePlan(ref, cmp, bool(devices["ignore_models"])),
        profile=Profile.read(_profile_path(folder, settings)) if settings.noise_profile else None,
    )


def _profile_path(folder: Path, settings: Settings) -> Path:
    return folder / f"noise-{int(settings.noise_profile or '', 16):016x}.json"
