"""Keeping the values that a command gives to variables, as in `env API_KEY=... bench`, secret.

Nothing tells a secret from a setting, so every NAME=VALUE counts, but for NVBench's `-a N=8`.
So does the value of an option whose name says that it is a secret, as in `--token=...`.
"""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import cycle, pairwise

from robustcmp.redaction import redacted

MASK = "***"

_AXIS_OPTIONS = ("-a", "--axis")
_SECRET_OPTION = r"-[\w-]*(?i:password|secret|token|(?:api|access|secret|private)[_-]?key)"
_NAME = rf"(?:(?:--(?:env|export|setenv)=(?:\w+,)*|-e)?[A-Za-z_][\w.-]*=|{_SECRET_OPTION}[= ])"
_IN_WORD = re.compile(rf"({_NAME})(.+)", re.DOTALL)
# In a script, a value ends at the quote that opened before its name, or else where its word does.
_SHELL_WORD = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;&|"'])+"""
_IN_SCRIPT = re.compile(
    r"(?<![^\s;&|(`])(?<!-a )(?<!--axis )"
    rf"""(?P<name>(?P<quote>["'])?{_NAME})(?P<value>(?(quote).+?(?=(?P=quote))|{_SHELL_WORD}))""",
    re.DOTALL,
)
_SHORTEST_IN_LOGS = 8  # Replacing a shorter value, such as 1 or true, would garble a log.


def mask_command(words: Sequence[str]) -> list[str]:
    masked = []
    for previous, word in pairwise(["", *words]):
        if previous in _AXIS_OPTIONS:
            masked.append(redacted(word))
        elif re.fullmatch(_SECRET_OPTION, previous) and not word.startswith("-"):
            masked.append(MASK)
        elif assignment := _IN_WORD.fullmatch(word):
            masked.append(assignment[1] + MASK)
        else:
            masked.append(mask_script(word))
    return masked


def mask_script(script: str) -> str:
    return redacted(_IN_SCRIPT.sub(rf"\g<name>{MASK}", script))


def respell(words: Sequence[str], old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Masks or unmasks a command that was derived from `old`, given `old` in its other form."""
    spellings: dict[str, list[str]] = {}
    for word, spelling in zip(old, new, strict=True):
        spellings.setdefault(word, []).append(spelling)
    in_order = {word: cycle(own) for word, own in spellings.items()}
    return [next(in_order[word]) if word in in_order else word for word in words]


def mask_output(output: bytes, command: Sequence[str]) -> bytes:
    """What a program printed, without the values that it was given. Paths stay readable."""
    values: set[str] = set()
    for word, masked in zip(command, mask_command(command), strict=True):
        if masked == MASK:
            values.add(word)
        elif word != masked:
            values.update(found["value"].strip("\"'") for found in _IN_SCRIPT.finditer(word))
            values.update(value for _, value in _IN_WORD.findall(word) if _IN_WORD.match(word))
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST_IN_LOGS and not os.path.exists(value):  # noqa: PTH110
            output = output.replace(os.fsencode(value), MASK.encode())
    return output


def mask_message(message: str, arguments: Sequence[str]) -> str:
    """An error that may quote any of these arguments, as one does if a command lacks its quotes."""
    own = [word for previous, word in pairwise(["", *arguments]) if previous != "--rename"]
    masks = dict(zip(own, mask_command(own), strict=True))
    for word in sorted(masks, key=len, reverse=True):
        for spell in str, repr, os.path.normpath:
            message = message.replace(spell(word), spell(masks[word]))
    return message


def secret_digest(words: Iterable[str], like: str | None = None) -> str:
    """A digest that notices a change of the words. It equals `like` if that was made from them.

    A plain hash would give a short value away to anyone who tries them all. This one is salted
    against tables, slow to compute, and only as long as noticing a change takes.
    """
    from hashlib import scrypt  # Every command loads this module, and OpenSSL is slow to load.

    salt = like.partition(":")[0] if like else os.urandom(8).hex()
    content = b"\0".join(map(os.fsencode, words))
    digest = scrypt(content, salt=salt.encode(), n=1 << 14, r=8, p=2, dklen=3)
    return f"{salt}:{digest.hex()}"
