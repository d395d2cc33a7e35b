"""A noise profile as JSON."""

import hashlib
import json
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from robustcmp.errors import RobustcmpError
from robustcmp.judge.profile import Profile, ProfileKey, StateNoise, number_or_text
from robustcmp.model.measurements import Device, Scalar
from robustcmp.support.files import load_document
from robustcmp.support.formats import convert

FORMAT = "robustcmp-noise-profile"
VERSION = 1


class _Device(Struct):
    name: str
    properties: dict[str, Scalar]


class _State(Struct):
    file: str | None
    benchmark: str
    axes: dict[str, Scalar | bool]
    occurrence: int
    timing: str
    time: Annotated[float, Meta(gt=1e-30, lt=1e30)]
    noise: Annotated[float, Meta(ge=0, lt=1e4)]
    runs: Annotated[int, Meta(ge=2, lt=10**9)]


class _Document(Struct):
    devices: list[_Device]
    states: list[_State]


def read_profile(path: Path) -> Profile:
    try:
        stored = convert(load_document(path, FORMAT, VERSION), _Document, strict=False)
    except ValueError as error:
        raise RobustcmpError(f"{path}: is a damaged noise profile ({error})") from None
    devices = (
        Device(0, one.name.strip(), {k: number_or_text(v) for k, v in one.properties.items()})
        for one in stored.devices
    )
    return Profile.of(tuple(devices), dict(map(_entry, stored.states)))


def _entry(state: _State) -> tuple[ProfileKey, StateNoise]:
    axes = frozenset(state.axes.items())
    key = ProfileKey(state.file, state.benchmark, axes, state.occurrence, state.timing)
    return key, StateNoise(state.time, state.noise, state.runs)


def profile_json(profile: Profile) -> str:
    states = [
        {"file": file, "benchmark": benchmark, "axes": dict(sorted(axes))}
        | {"occurrence": occurrence, "timing": timing, **learnt._asdict()}
        for (benchmark, axes, occurrence, timing), files in profile.states.items()
        for file, learnt in files.items()
    ]
    devices = [{"name": one.name, "properties": dict(one.properties)} for one in profile.devices]
    document = {"format": FORMAT, "version": VERSION, "devices": devices, "states": states}
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def profile_digest(profile: Profile) -> str:
    return hashlib.sha256(profile_json(profile).encode()).hexdigest()[:16]
