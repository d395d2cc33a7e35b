"""A page's data: the compact forms that dom.js unpacks, and the order of names and values."""

import base64
import hashlib
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from robustcmp.model.measurements import Scalar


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


@lru_cache(maxsize=4096)
def natural_order(name: str) -> tuple[tuple[int, str], ...]:
    """The order that people expect: I8 before I16, and 2^9 before 2^10."""
    # Digits are compared by their count and then as text, which works for any length.
    parts = re.split(r"0*([0-9]+)", name.casefold())
    return tuple((len(part) if place % 2 else 0, part) for place, part in enumerate(parts))


def value_order(value: Scalar) -> tuple[float, tuple[tuple[int, str], ...]]:
    """Numbers by size, also those that a type axis holds as text, and then all other values."""
    try:
        number = float(value)
    except (ValueError, OverflowError):
        number = math.inf
    return math.inf if math.isnan(number) else number, natural_order(str(value))


def ranks_of(keys: Sequence[Any]) -> list[int]:
    """The place that each key would have if they were sorted."""
    ranks = [0] * len(keys)
    for rank, index in enumerate(sorted(range(len(keys)), key=keys.__getitem__)):
        ranks[index] = rank
    return ranks
