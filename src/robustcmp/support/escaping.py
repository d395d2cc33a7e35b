"""Names come from a pull request, so they must stay text wherever they are shown."""

import json
import re
from functools import lru_cache

from robustcmp.redaction import redacted

# It matches controls, line and paragraph separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(
    r"""[\\|`*<~$]
    | (?<![^\W_])_ | _(?![^\W_])  # An underscore inside a word is no emphasis.
    | (?<=\])\(                   # the second half of a link or image
    | :(?=//) | (?<=www)\.        # an address that would become a link
    | &(?=\#?\w+;)                # an entity
    | \#(?=\s*$)                  # the end of a heading
    """,
    re.VERBOSE,
)
# GitHub looks for these in the rendered text, where a backslash no longer helps.
_GITHUB_TRIGGER = r"""(?ix)
    @ (?=[\w\\.-])              # a mention, an e-mail address or a commit
    | (\# | \bgh-) (?=\d)       # an issue
    | : (?=[\w\\+-]+:)          # an emoji, as in a::x::b
"""


def plain(text: str) -> str:
    """One line without secrets, which no terminal or log of GitHub Actions takes for a command."""
    visible = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], redacted(text))
    return visible.replace("##[", "## [")


@lru_cache(maxsize=4096)  # Names and messages repeat from row to row.
def markdown(text: str) -> str:
    """`plain`, and escaped for a table cell, a heading or the rest of a line."""
    return _MARKUP.sub(r"\\\g<0>", plain(text))


def unlinked(escaped: str) -> str:
    """Markdown that notifies nobody and links nothing on GitHub, by an invisible word joiner."""
    return re.sub(_GITHUB_TRIGGER, r"\g<0>&NoBreak;", escaped)


def code_cell(text: str) -> str:
    return code_span(text).replace("|", r"\|")


def code_span(text: str) -> str:
    """Text that GitHub leaves wholly alone, so that it can be copied as it is."""
    visible = plain(text)
    if not visible.strip():
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", visible)), default=0))
    padding = " " if visible[0] in "` " or visible[-1] in "` " else ""
    return f"{fence}{padding}{visible}{padding}{fence}"


def spreadsheet(text: str) -> str:
    """`plain`, and never a formula."""
    visible = plain(text)
    return f"'{visible}" if visible.lstrip().startswith(("=", "+", "-", "@")) else visible


def json_text(value: object, indent: int | None = None) -> str:
    """Strict JSON in ASCII that is safe in a log, and reads back exactly but for secrets."""
    return redacted(json.dumps(value, indent=indent, allow_nan=False)).replace("##[", r"##\u005b")


def shorten(text: str, limit: int) -> str:
    text = redacted(text)  # A URI that is cut short would no longer be recognised.
    return text if len(text) <= limit else text[: limit - 1] + "…"
