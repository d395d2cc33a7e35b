"""The names by which every output refers to a row."""

from robustcmp.model.keys import StateKey
from robustcmp.model.rows import Row
from robustcmp.support.escaping import plain

SIDE_NAMES = {"ref": "reference", "cmp": "compare"}


def devices_of(row: Row) -> str:
    ref, cmp = (
        "CPU" if device is None else f"[{device}] {side.device_name}"
        for device, side in ((row.ref_device, row.ref), (row.cmp_device, row.cmp))
    )
    return cmp if ref == cmp else f"{ref} vs. {cmp}"


def axes_caption(row: Row, without: str | None = None) -> str:
    return plain(StateKey.of(row).without([without] if without else ()).caption)
