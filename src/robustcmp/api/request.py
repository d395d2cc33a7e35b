"""From the options of a function or a command to one Request."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustcmp.errors import RobustcmpError
from robustcmp.noise.profile import Profile
from robustcmp.pairing.devices import DevicePlan
from robustcmp.pairing.filters import Selection
from robustcmp.rules.request import Request
from robustcmp.stored.config import Config, resolve
from robustcmp.support.paths import as_path


def make_request(options: Mapping[str, Any]) -> Request:
    """`options` go by the library's keywords; one that is None or absent was not given."""
    config, across = make_config(options), options.get("across")
    if not isinstance(across, str | None):
        raise RobustcmpError(f"across must be text such as 'Impl=a,b', not {across!r}")
    profile, digest = (None, None) if config.noise is None else _known_noise(config.noise)
    return Request(
        settings=replace(config.settings(), noise_profile=digest, across=across),
        selection=Selection.parse(
            options.get("benchmarks", ()), options.get("axes", ()), options.get("files", ())
        ),
        renames=config.renames,
        policies=config.policies,
        devices=DevicePlan(
            _device_ids(options.get("ref_devices")),
            _device_ids(options.get("cmp_devices")),
            options.get("ignore_devices", False),
        ),
        profile=profile,
        jobs=options.get("jobs", 1),
        warnings=tuple(config.warnings()),
        given=config.given,
    )


def make_config(options: Mapping[str, Any]) -> Config:
    paths = {
        name: as_path(options[name])
        for name in ("config", "noise")
        if options.get(name) is not None
    }
    return resolve(paths.get("config"), {**options, **paths})


def _known_noise(path: Path) -> tuple[Profile, str]:
    from robustcmp.stored.profile import profile_digest, read_profile  # slow to import

    profile = read_profile(path)
    return profile, profile_digest(profile)


def _device_ids(ids: Sequence[int] | None) -> tuple[int, ...] | None:
    try:
        return None if ids is None else tuple(map(operator.index, ids))
    except TypeError:
        raise RobustcmpError(f"devices must be a list of ids, not {ids!r}") from None
