"""From the options of a function or a command to one Request."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustcmp.compare.config import Config, resolve
from robustcmp.compare.pairing.devices import DevicePlan
from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.support.files import as_path


def make_request(options: Mapping[str, Any], *, reads_noise: bool = True) -> Request:
    """`options` go by the library's keywords; one that is None or absent was not given."""
    config, across = make_config(options), options.get("across")
    if not isinstance(across, str | None):
        raise RobustcmpError(f"across must be text such as 'Impl=a,b', not {across!r}")
    request = Request(
        settings=replace(config.settings(), across=across),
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
        jobs=options.get("jobs", 1),
        warnings=tuple(config.warnings()),
        given=config.given,
    )
    return _with_noise(request, config.noise) if config.noise and reads_noise else request


def make_config(options: Mapping[str, Any]) -> Config:
    path, noise = options.get("config"), options.get("noise")
    if not isinstance(noise, str | None):  # text may be a URI, which a Path would spoil
        noise = as_path(noise)
    return resolve(None if path is None else as_path(path), {**options, "noise": noise})


def _with_noise(request: Request, location: Path | str) -> Request:
    """`location` is a profile's file, or a store to learn one from. Both are slow to import."""
    from robustcmp.compare.calibration.profile_format import profile_digest, read_profile
    from robustcmp.history.location import is_store

    if is_store(location):
        from robustcmp.history.learning import profile_from_stores

        profile, warnings = profile_from_stores([location], [request.settings.timing])
    else:
        profile, warnings = read_profile(Path(location)), ()
    return replace(
        request,
        settings=replace(request.settings, noise_profile=profile_digest(profile)),
        profile=profile,
        warnings=(*request.warnings, *warnings),
    )


def _device_ids(ids: Sequence[int] | None) -> tuple[int, ...] | None:
    try:
        return None if ids is None else tuple(map(operator.index, ids))
    except TypeError:
        raise RobustcmpError(f"devices must be a list of ids, not {ids!r}") from None
