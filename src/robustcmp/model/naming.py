"""The names by which every output refers to a row."""

from robustcmp.model.keys import StateKey
from robustcmp.model.rows import Row, Side
from robustcmp.support.escaping import plain

SIDE_NAMES = {"ref": "reference", "cmp": "compare"}


def device_title(device: int | None, side: Side) -> str:
    if device is None:
        return side.device_name or "CPU"
    return f"[{device}] {side.device_name}"


def devices_of(row: Row) -> str:
    ref, cmp = device_title(row.ref_device, row.ref), device_title(row.cmp_device, row.cmp)
    return cmp if ref == cmp else f"{ref} vs. {cmp}"


def axes_caption(row: Row, without: str | None = None) -> str:
    return plain(StateKey.of(row).without([without] if without else ()).caption)
