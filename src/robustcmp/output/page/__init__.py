"""The shell of every page: one file that holds its markup, style, scripts and data."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from robustcmp._version import __version__
from robustcmp.findings.finding import Kind
from robustcmp.model.rows import Status
from robustcmp.output.symbols import SYMBOLS
from robustcmp.support import units
from robustcmp.support.escaping import json_text, plain

_LIST_SCRIPTS = ("address.js", "drawing.js", "rows.js", "view.js", "controls.js")
_INTERVAL = re.compile(r"\[[-+.\d]+[%x], [-+.\d]+[%x]\]")
_Key = TypeVar("_Key", bound=str)


class Badge(NamedTuple):
    """A status that items are counted and filtered by. It borrows a verdict's colour and symbol."""

    label: str
    tone: Status
    meaning: str
    own_symbol: str | None = None

    @property
    def symbol(self) -> str:
        return self.own_symbol or SYMBOLS[self.tone]

    def for_script(self) -> dict[str, str]:
        names = {"label": self.label, "symbol": self.symbol, "meaning": self.meaning}
        return names | {"tone": self.tone.name}


class Mark(NamedTuple):
    """A small note beside an item's name."""

    tone: Status
    meaning: str

    def for_script(self) -> dict[str, str]:
        return {"tone": self.tone.name, "meaning": self.meaning}


def finding_badge(kind: Kind) -> Badge:
    return Badge("", kind.tone, kind, {Kind.BROKEN: "✕", Kind.ACCEPTED: "▲"}.get(kind))


def cards_of(
    badges: Mapping[_Key, Badge], statuses: Iterable[_Key], always: Collection[_Key]
) -> list[tuple[_Key, Badge, int]]:
    """A count of the items' `statuses` for each badge that some item has, or `always` names."""
    counts = Counter(statuses)
    return [(key, one, counts[key]) for key, one in badges.items() if counts[key] or key in always]


def render_page(
    package: str,
    scripts: Sequence[str] = (),
    *,
    answer: str,
    headline: str,
    tone: Status,
    dark: bool,
    data: Mapping[str, Any] | None = None,
    **variables: object,
) -> str:
    """Fill the `main.html` of `package`, which extends `page.html`, with these variables.

    The `answer` is the page's title, and the rest of the `headline` stands under it.
    The package also holds a `style.css` and the `scripts`. They read `data`, and follow the shared
    scripts that list, search and sort items. A page without scripts needs no data.
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name, ".") for name in (package, __name__)]),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": units.count,
        "grouped": "{:,}".format,
        "sha256": _sha256,
        "intervals_unbroken": _intervals_unbroken,
    }
    shared = ["dom.js", "theme.js", *(_LIST_SCRIPTS if scripts else ())]
    return environment.get_template("main.html").render(
        variables,
        answer=answer,
        tally=headline.removeprefix(answer).lstrip(": "),
        tone=tone,
        dark=dark,
        lists_items=bool(scripts),
        version=__version__,
        style=_joined(__name__, ["page.css"]) + _joined(package, ["style.css"]),
        script=_joined(__name__, shared) + _joined(package, scripts),
        # Without this, a name could end the element that holds the data.
        data=Markup(json_text(data).replace("<", r"\u003c")),
    )


def _printable(value: object) -> object:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _intervals_unbroken(text: str) -> Markup:
    return Markup(_INTERVAL.sub(r"<span>\g<0></span>", str(escape(plain(text)))))


def _joined(package: str, names: Sequence[str]) -> Markup:
    return Markup("".join(files(package).joinpath(name).read_text("utf-8") for name in names))


def _sha256(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
