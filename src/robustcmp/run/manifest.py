"""A run folder's record of what was asked, what has run, and how it is judged."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta, Struct

from robustcmp.compare.calibration.profile_format import profile_digest, profile_json, read_profile
from robustcmp.compare.pairing.devices import DevicePlan
from robustcmp.compare.request import Request
from robustcmp.compare.stored.report import StoredSettings, to_settings
from robustcmp.errors import RobustcmpError
from robustcmp.model.settings import Settings
from robustcmp.run.recognition import MANIFEST
from robustcmp.run.records import Commands, PairedRun, Program, Recipe, SideName
from robustcmp.run.stored_request import StoredChoices, choices_of, inherit_choices, with_choices
from robustcmp.stats.sequential import MAX_ANALYSES
from robustcmp.support.files import load_document, write_whole
from robustcmp.support.formats import convert

FORMAT = "robustcmp-run-folder"
VERSION = 2


@dataclass(slots=True)
class Manifest:
    folder: Path
    recipe: Recipe
    request: Request
    max_rounds: int
    duet: bool = True  # whether CPU-only rows may be measured at once
    warnings: list[str] = field(default_factory=list)
    is_out_of_time: bool = False
    programs: list[Program] = field(default_factory=list)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def complete(self, asked: Request) -> Request:
        """`asked`, with the run's own options wherever it names none."""
        own = self.request
        given = {name: getattr(asked.settings, name) for name in asked.given}
        profile = asked.profile or own.profile
        given["noise_profile"] = profile_digest(profile) if profile else None
        devices = asked.devices if asked.devices.is_explicit else own.devices
        ignore_models = asked.devices.ignore_models or own.devices.ignore_models
        return replace(
            inherit_choices(asked, own),
            settings=replace(own.settings, **given),
            devices=replace(devices, ignore_models=ignore_models),
            profile=profile,
        )

    def save(self) -> None:
        request = self.request
        if request.profile:
            path = _profile_path(self.folder, request.settings)
            if not path.exists():
                write_whole(path, profile_json(request.profile))
        document = {
            "format": FORMAT,
            "version": VERSION,
            "recipe": asdict(self.recipe),
            "settings": asdict(request.settings),
            "filters": choices_of(request),
            "devices": asdict(request.devices),
            "max_rounds": self.max_rounds,
            "duet": self.duet,
            "warnings": self.warnings,
            "is_out_of_time": self.is_out_of_time,
            "programs": [asdict(program) for program in self.programs],
        }
        write_whole(self.folder / MANIFEST, json.dumps(document, indent=1) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            document = load_document(path, FORMAT, VERSION)
            if document["version"] == 1:
                document |= _from_version_1(convert(document, _Version1))
            stored = convert(document, _Document)
            request = _request(folder, stored)
        except ValueError as error:
            raise RobustcmpError(f"{path}: is damaged ({error})") from None
        return cls(
            folder,
            stored.recipe,
            request,
            stored.max_rounds,
            stored.duet,
            stored.warnings,
            stored.is_out_of_time,
            stored.programs,
        )


class _Document(Struct):
    recipe: Recipe
    settings: StoredSettings
    filters: StoredChoices
    devices: DevicePlan
    max_rounds: Annotated[int, Meta(gt=0, le=MAX_ANALYSES)]
    duet: bool
    warnings: list[str]
    is_out_of_time: bool
    programs: list[Program]


class _RoundOfVersion1(Struct):
    commands: Commands
    seconds: dict[SideName, float]


class _Version1(Struct):
    """The fields that version 2 moved: there was one program, and its sides always ran in turn."""

    recipe: Recipe
    file: str
    rounds: Annotated[list[_RoundOfVersion1], Meta(max_length=MAX_ANALYSES)]


def _from_version_1(old: _Version1) -> dict[str, object]:
    runs = [
        PairedRun(number, one.commands, seconds=one.seconds)
        for number, one in enumerate(old.rounds, 1)
    ]
    return {"duet": True, "programs": [asdict(Program("", old.file, old.recipe.commands, runs))]}


def _request(folder: Path, stored: _Document) -> Request:
    settings = to_settings(stored.settings)
    request = Request(
        settings=settings,
        devices=stored.devices,
        profile=read_profile(_profile_path(folder, settings)) if settings.noise_profile else None,
    )
    return with_choices(request, stored.filters)


def _profile_path(folder: Path, settings: Settings) -> Path:
    return folder / f"noise-{int(settings.noise_profile or '', 16):016x}.json"
