"""Data in the compact forms that dom.js unpacks."""

import base64
import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def columns(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Records by field. Where a field's values repeat, each is stored once and then numbered."""
    packed: dict[str, Any] = {"key": []}
    for name in records[0] if records else ():
        values = [record[name] for record in records]
        codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
        if 2 * len(codes) < len(values):
            packed[name] = {"values": list(codes), "codes": [codes[value] for value in values]}
        else:
            packed[name] = values
    return packed


def deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 4)).decode()


def link_keys(identities: Iterable[tuple[object, ...]]) -> list[str]:
    """A short key for each identity. It is the same on a later page, so links to it last."""
    seen: Counter[str] = Counter()
    keys = []
    for identity in map(ascii, identities):
        seen[identity] += 1
        name = f"{identity}{seen[identity]}".encode()
        keys.append(hashlib.blake2b(name, digest_size=5).hexdigest())
    return keys


def short(number: float | None) -> float | None:
    """Enough digits to sort and to draw by."""
    return None if number is None else float(f"{number:.6g}")
