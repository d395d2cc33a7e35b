"""A noise profile as JSON."""

import hashlib
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from robustcmp.judge.profile import Profile, ProfileKey, StateNoise
from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import AxisValue, Device, Scalar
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


class _StoredProfile(Struct):
    devices: list[_Device]
    states: list[_State]


PROFILE = Format("robustcmp-noise-profile", 1, "noise profile", _StoredProfile)


def read_profile(path: Path) -> Profile:
    stored = PROFILE.read(path, strict=False)
    devices = (
        Device(0, one.name.strip(), {k: _number_or_text(v) for k, v in one.properties.items()})
        for one in stored.devices
    )
    return Profile.of(tuple(devices), dict(map(_entry, stored.states)))


def _entry(state: _State) -> tuple[ProfileKey, StateNoise]:
    axes = tuple(AxisValue(name, value, str(value)) for name, value in state.axes.items())
    key = StateKey(state.benchmark, axes, state.file, occurrence=state.occurrence)
    return (key, state.timing), StateNoise(state.time, state.noise, state.runs)


def _number_or_text(value: Scalar) -> Scalar:
    """One spelling for the digest, as a tool that saves JSON again may turn 8 into 8.0 or "8"."""
    try:
        number = float(value)
    except (OverflowError, ValueError):
        return value
    is_exact = number.is_integer() and abs(number) < 2**53
    return int(number) if is_exact and value in (number, str(int(number))) else value


def profile_json(profile: Profile) -> str:
    states = [
        {
            "file": file,
            "benchmark": key.benchmark,
            "axes": {name: _number_or_text(v) for name, v in sorted(key.values)},
        }
        | {"occurrence": key.occurrence, "timing": timing, **learnt._asdict()}
        for (key, timing), files in profile.states.items()
        for file, learnt in files.items()
    ]
    devices = [{"name": one.name, "properties": dict(one.properties)} for one in profile.devices]
    return PROFILE.to_json({"devices": devices, "states": states})


def profile_digest(profile: Profile) -> str:
    return hashlib.sha256(profile_json(profile).encode()).hexdigest()[:16]
