"""A noise profile as JSON."""

import hashlib
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from robustcmp.judge.profile import Profile, ProfileKey, StateNoise, number_or_text
from robustcmp.model.measurements import Device, Scalar
from robustcmp.support.formats import Format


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


PROFILE = Format("robustcmp-noise-profile", 1, "noise profile", _Document)


def read_profile(path: Path) -> Profile:
    stored = PROFILE.read(path, strict=False)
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
    return PROFILE.to_json({"devices": devices, "states": states})


def profile_digest(profile: Profile) -> str:
    return hashlib.sha256(profile_json(profile).encode()).hexdigest()[:16]
