"""An outcome as one page that needs no network. Its script draws the rows."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template

from robustcmp._version import __version__
from robustcmp.conclusions.outcome import Outcome
from robustcmp.model.naming import SIDE_NAMES
from robustcmp.model.rows import Status
from robustcmp.render.captions import (
    SYMBOLS,
    interval_caption,
    joined,
    leading_status,
    margin_caption,
    only_gpu,
)
from robustcmp.render.html.data import page_data
from robustcmp.render.markdown.layout import has_several_files
from robustcmp.support import units
from robustcmp.support.escaping import json_text, plain

_SCRIPTS = ("dom.js", "charts.js", "details.js", "table.js")
_MEANINGS = {
    Status.SLOW: "slower",
    Status.FAST: "faster",
    Status.AMBG: "undecided",
    Status.UNKNOWN: "not timed",
    Status.SAME: "the same",
}
_MOST_OPEN_ITEMS = 5  # a longer list starts folded, to keep the table on the first screen


def page(report: Outcome, *, dark: bool = False) -> str:
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    answer, _, tally = report.headline.partition(": ")
    data = json_text(page_data(report))
    return Template(_asset("page.html")).substitute(
        style=style,
        style_hash=_digest(style),
        script=script,
        script_hash=_digest(script),
        data=data.replace("<", r"\u003c"),  # or a name could end the element
        theme="dark" if dark else "system",
        tone=leading_status(report).name,
        answer=_text(answer),
        tally=_text(tally),
        setting=_text(_setting(report)),
        filters="\n".join(_filters(report)),
        notices="\n".join(_notices(report)),
        version=_text(__version__),
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _text(text: str) -> str:
    return escape(plain(text))


def _setting(report: Outcome) -> str:
    settings = report.settings
    return joined([
        report.label,
        only_gpu(report.rows),
        settings.across and f"across {settings.across}",
        f"{settings.timing} timing" if settings.timing != "gpu" else None,
        margin_caption(settings),
        interval_caption(settings),
        settings.noise_profile and "calibrated noise",
    ])  # fmt: skip


def _filters(report: Outcome) -> Iterator[str]:
    counts = report.counts
    for status, symbol in SYMBOLS.items():
        yield (
            f'<button class="filter {status.name}" value="{status.name}" aria-pressed="false"'
            f"{'' if counts[status] else ' disabled'}><b>{counts[status]:,}</b>"
            f'<span class="label"><span aria-hidden="true">{symbol}</span> {status}</span>'
            f'<span class="meaning">{_MEANINGS[status]}</span></button>'
        )


def _notices(report: Outcome) -> Iterator[str]:
    if errors := report.errors:
        yield _notice("SLOW", f"{units.count(len(errors), 'file')} not compared", errors)
    if warnings := report.warnings:
        yield _notice("UNKNOWN", units.count(len(warnings), "warning"), warnings)
    if report.unmatched:
        title = f"{units.count(len(report.unmatched), 'state')} on one side only"
        yield _notice("AMBG", title, list(_one_sided(report)))
    if not any(row.ref._sketch or row.cmp._sketch for row in report.rows):
        yield (
            '<p class="notice AMBG">The pictures of samples are left out: a saved report keeps no '
            "samples, and results have them only if recorded with <code>--jsonbin</code>.</p>"
        )


def _one_sided(report: Outcome) -> Iterable[str]:
    name_files = has_several_files(report)
    for entry in report.unmatched:
        where = f" in {entry.file}" if name_files and entry.file else ""
        state = f"{entry.benchmark} {entry.state}".rstrip()
        yield f"Only on the {SIDE_NAMES[entry.side]} side: {state}{where} ({entry.message})"


def _notice(tone: str, title: str, items: Sequence[str]) -> str:
    return (
        f'<details class="notice {tone}"{" open" * (len(items) <= _MOST_OPEN_ITEMS)}>'
        f'<summary>{title}</summary><ul tabindex="0">'
        f"{''.join(f'<li>{_text(item)}</li>' for item in items)}</ul></details>"
    )
