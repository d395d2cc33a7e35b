"""The parts of a page that can be read without its scripts. Each function returns HTML."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import NamedTuple

from robustcmp.model.rows import Status
from robustcmp.output.symbols import SYMBOLS
from robustcmp.support import units
from robustcmp.support.escaping import plain

_MOST_OPEN_ITEMS = 5  # A longer list starts folded, to keep the table on the first screen.


class Kind(NamedTuple):
    """A status that rows are counted and filtered by. It borrows a verdict's colour and symbol."""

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
    """A small note beside a row's name."""

    tone: Status
    meaning: str

    def for_script(self) -> dict[str, str]:
        return {"tone": self.tone.name, "meaning": self.meaning}


def text(words: str) -> str:
    return escape(plain(words))


def filter_cards(kinds: Mapping[str, Kind], counts: Mapping[str, int], views: str) -> str:
    cards = (
        f'<button class="filter {kind.tone.name}" value="{key}" aria-pressed="false"'
        f"{'' if counts.get(key) else ' disabled'}><b>{counts.get(key, 0):,}</b>"
        f'<span class="label"><span aria-hidden="true">{kind.symbol}</span> {kind.label}</span>'
        f'<span class="meaning">{kind.meaning}</span></button>'
        for key, kind in kinds.items()
    )
    return (
        f'<div class="filters" data-views="{views}" role="group"'
        f' aria-label="Show only these statuses">{"".join(cards)}</div>'
    )


def setting(lines: Mapping[str, str]) -> str:
    """Terms beside their lines of HTML, without those that have none."""
    terms = "".join(f"<dt>{term}</dt><dd>{line}</dd>" for term, line in lines.items() if line)
    return f'<dl class="setting">{terms}</dl>'


def notice(tone: Status, title: str, items: Sequence[str]) -> str:
    """A list of plain sentences under a title, or nothing if there are none."""
    if not items:
        return ""
    return (
        f'<details class="notice {tone.name}"{" open" * (len(items) <= _MOST_OPEN_ITEMS)}>'
        f'<summary>{text(title)}</summary><ul tabindex="0">'
        f"{''.join(f'<li>{text(item)}</li>' for item in items)}</ul></details>"
    )


def finding_link(key: str, words: str, view: str | None = None) -> str:
    address = f"#finding={key}{f'&amp;view={view}' if view else ''}"
    return f'<a href="{address}" data-finding="{key}">{text(words)}</a>'


def findings_list(findings: Sequence[tuple[Kind, str]], most_open: int) -> str:
    """Each finding is given as its kind and its HTML. Those beyond `most_open` start folded."""
    if not findings:
        return ""
    items = [
        f'<li class="{kind.tone.name}"><span class="symbol" role="img" aria-label="{kind.meaning}">'
        f"{kind.symbol}</span><div>{content}</div></li>"
        for kind, content in findings
    ]
    shown = len(items) if len(items) <= most_open + 1 else most_open
    markup = f"<ul>{''.join(items[:shown])}</ul>"
    if rest := items[shown:]:
        title = units.count(len(rest), "more finding")
        markup += f"<details><summary>{title}</summary><ul>{''.join(rest)}</ul></details>"
    return f'<section class="findings" aria-label="Findings">{markup}</section>'


def options(choices: Iterable[tuple[str, str]]) -> str:
    """The options of a menu, each given as its value and its words."""
    return "".join(
        f'<option value="{text(value)}">{text(words)}</option>' for value, words in choices
    )
