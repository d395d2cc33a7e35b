"""Work for the three tools to time. CALLS=11 is a tenth more of it than the default."""

import hashlib
import os

_CALLS = range(int(os.environ.get("CALLS", "10")))
_TEXT = bytes(1 << 12)
_NUMBERS = [(7919 * index) % 1009 for index in range(300)]


def interpret():
    for _ in _CALLS:
        total = 0
        for number in _NUMBERS:
            total += number


def digest():
    for _ in _CALLS:
        hashlib.sha256(_TEXT).digest()


def sort():
    for _ in _CALLS:
        sorted(_NUMBERS)
