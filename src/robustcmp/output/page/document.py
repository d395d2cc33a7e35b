"""One file that holds a page's markup, style, scripts and data."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from robustcmp._version import __version__
from robustcmp.model.rows import Status
from robustcmp.output.page.markup import text
from robustcmp.support.escaping import json_text

_SHARED = "robustcmp.output.page"
_SHARED_SCRIPTS = ("dom.js", "address.js", "drawing.js", "rows.js", "view.js", "controls.js")
_INTERVAL = re.compile(r"\[[-+.\d]+[%x], [-+.\d]+[%x]\]")  # It is kept on one line.


def document(
    package: str,
    scripts: Sequence[str],
    *,
    headline: str,
    tone: Status,
    parts: Mapping[str, str],
    data: Mapping[str, Any],
    dark: bool,
) -> str:
    """`package` holds the `scripts`, a style.css, and a main.html whose fields `parts` fills."""
    style = "\n".join((_asset(_SHARED, "page.css"), _asset(package, "style.css")))
    script = "\n".join(
        [_asset(_SHARED, name) for name in _SHARED_SCRIPTS]
        + [_asset(package, name) for name in scripts]
    )
    answer, _, tally = headline.partition(": ")
    return Template(_asset(_SHARED, "page.html")).substitute(
        style=style,
        style_hash=_digest(style),
        script=script,
        script_hash=_digest(script),
        data=json_text(data).replace("<", r"\u003c"),  # Otherwise a name could end the element.
        theme="dark" if dark else "system",
        tone=tone.name,
        answer=text(answer),
        tally=_INTERVAL.sub(r"<span>\g<0></span>", text(tally)),
        main=Template(_asset(package, "main.html")).substitute(parts),
        version=text(__version__),
    )


def _asset(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
