"""Names come from a pull request, so they must stay text wherever they are shown."""

import re

# Control characters, line and paragraph separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(
    r"""[\\|`*<~$]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is no emphasis
    | (?<=\])\(                   # the second half of a link or image
    | &(?=\#?\w+;)                # an entity
    | \#(?=\s*$)                  # the end of a heading
    """,
    re.VERBOSE,
)


def plain(text: str) -> str:
    """One line that neither a terminal nor the log of GitHub Actions takes for a command."""
    visible = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return visible.replace("##[", "## [")


def markdown(text: str) -> str:
    """`plain`, and escaped for a table cell, a heading or the rest of a line."""
    return _MARKUP.sub(r"\\\g<0>", plain(text))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
