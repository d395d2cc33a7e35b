"""A document on GitHub: the step summary, the comment, annotations and step outputs."""

import os
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from robustcmp._version import __version__
from robustcmp.errors import RobustcmpError
from robustcmp.output.console import notice
from robustcmp.output.document import MOST_FINDINGS, Block, Document, Medium
from robustcmp.output.symbols import EMOJI
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

_SUMMARY_LIMIT = 1 << 20
_COMMENT_LIMIT = 1 << 16  # It counts characters, and no text has more of those than bytes.
_ALL_CLEAR_LIMIT = 2800  # With its marker, such a comment stays under 3,000 bytes.
_MOST_ANNOTATIONS = 10  # GitHub shows no more of one level for a step.
_OPEN_WARNINGS = 5
_OPEN_ERRORS = 15
_LONGEST_LABEL = 400
_LONGEST_MESSAGE = 1000
_FOR_GITHUB, _FOR_BREVITY = "to fit GitHub's size limit", "to keep this short"
# A document's own blocks have ranks from 0 up. A warning can void them all, so it outlasts them.
_FINDINGS_RANK, _PROBLEMS_RANK, _MORE_WARNINGS_RANK, _OVERFLOW_RANK = -3, -2, -1, 1


def comment(document: Document) -> str:
    """Its first line is a marker, by which a workflow finds the comment to update."""
    label = quote(shorten(plain(document.label or ""), _LONGEST_LABEL))
    marker = f"<!-- robustcmp-{document.name}{':' if label else ''}{label} -->\n"
    medium = Medium(on_github=True, is_comment=True)
    if document.is_all_clear:
        return marker + _render(document, medium, _ALL_CLEAR_LIMIT, _FOR_BREVITY)
    return marker + _render(document, medium, _COMMENT_LIMIT - _bytes(marker))


def summary(document: Document, limit: int = _SUMMARY_LIMIT) -> str:
    """At most `limit` bytes. It is empty if not even the answer fits."""
    return _render(document, Medium(on_github=True), limit)


def _render(document: Document, medium: Medium, limit: int, why: str = _FOR_GITHUB) -> str:
    label = medium.escape(shorten(document.label or "", _LONGEST_LABEL))
    headline = medium.escape(shorten(document.headline, _LONGEST_MESSAGE))
    answer = f"## {label}\n\n" * bool(label) + f"{EMOJI[document.tone]} **{headline}**\n\n"
    facts = " · ".join([f"robustcmp {__version__}", *document.facts])
    footer = f"<sub>{medium.escape(shorten(facts, _LONGEST_LABEL))}</sub>\n"
    blocks = [block for block in _blocks(document, medium) if block.size]
    if (body := _fit(blocks, limit - _bytes(answer + footer), why)) is not None:
        return answer + body + footer
    answer += f"Left out {why}: everything else.\n"
    return answer if _bytes(answer) <= limit else ""


def _blocks(document: Document, medium: Medium) -> Iterator[Block]:
    def messages(title: str, noun: str, texts: Sequence[str]) -> Block:
        # The fixed first word keeps a message from opening a block of its own, such as a quote.
        shortened = (shorten(text, _LONGEST_MESSAGE) for text in texts)
        lines = (f"- {noun.capitalize()}: {medium.escape(text)}" for text in shortened)
        return Block(lines=lines, size=len(texts), noun=noun, title=title)

    lines = map(medium.finding, document.findings)
    findings = Block(lines=lines, size=len(document.findings), noun="finding")
    yield from findings.split(MOST_FINDINGS, _FINDINGS_RANK, _OVERFLOW_RANK)
    warnings = messages("Warnings", "warning", document.warnings)
    yield from warnings.split(_OPEN_WARNINGS, _PROBLEMS_RANK, _MORE_WARNINGS_RANK)
    errors = messages("Not compared", "error", document.errors)
    yield from errors.split(_OPEN_ERRORS, _PROBLEMS_RANK, _OVERFLOW_RANK)
    for block in filter(None, document.blocks(medium)):
        yield Block(lines=[block], size=1, noun="section") if isinstance(block, str) else block


def _fit(blocks: Sequence[Block], room: int, why: str) -> str | None:
    """The lines that fit by rank, under a note on the rest. None if not even the note fits."""
    ranked = sorted(blocks, key=lambda block: block.rank)
    left_out: Counter[str] = Counter()
    for block in ranked:
        left_out[block.noun] += block.size
    room -= _bytes(_note(left_out, why))  # The note can only shrink from here.
    if room < 0:
        return None
    kept: dict[Block, list[str]] = {}
    for block in ranked:
        room -= _bytes(_framed(block, "", shown=block.size - 1) + block.header)
        lines = kept[block] = []
        for line in block.lines:
            room -= _bytes(line) + 1
            if room < 0:
                break
            lines.append(line)
        left_out[block.noun] -= len(lines)
        if room < 0:
            break
    shown = ((block, kept[block]) for block in blocks if kept.get(block))
    return _note(left_out, why) + "".join(
        _framed(block, block.body(lines), len(lines)) for block, lines in shown
    )


def _framed(block: Block, body: str, shown: int) -> str:
    count = f"{block.size:,}" if shown == block.size else f"{shown:,} of {block.size:,}"
    if block.folded:
        return f"<details><summary>{block.title} ({count})</summary>\n\n{body}\n\n</details>\n\n"
    return f"### {block.title} ({count})\n\n{body}\n\n" if block.title else f"{body}\n\n"


def _note(left_out: Mapping[str, int], why: str) -> str:
    parts = [units.count(size, noun) for noun, size in left_out.items() if size]
    return f"Left out {why}: {', '.join(parts)}.\n\n" if parts else ""


def _bytes(text: str) -> int:
    return len(text.encode())


def summary_path() -> Path:
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        raise RobustcmpError(
            "--github-summary needs GITHUB_STEP_SUMMARY, which GitHub Actions sets; "
            "elsewhere, set it to the file to append to"
        )
    return Path(name)


def append_summary(document: Document) -> None:
    path = summary_path()
    used = path.stat().st_size if path.exists() else 0
    gap = "\n\n" if used else ""  # It ends whatever table or paragraph came before.
    if text := summary(document, _SUMMARY_LIMIT - used - len(gap)):
        _append(path, gap + text)
    else:
        notice("warning", f"{path}: the step summary is full, so nothing was added to it")


def annotate(document: Document, failed_gates: Collection[str]) -> None:
    """The runner reads standard error too, which leaves standard output to the report."""
    if os.environ.get("GITHUB_ACTIONS") == "true" and sys.stderr:
        lines = (
            f"::{'error' if is_error else 'warning'} title={title}::{_as_message(message)}"
            for title, message, gates, only_as_error in document.annotations()
            if (is_error := not set(gates).isdisjoint(failed_gates)) or not only_as_error
        )
        for line in islice(lines, _MOST_ANNOTATIONS):
            print(line, file=sys.stderr)


def _as_message(text: str) -> str:
    return plain(text).replace("%", "%25")


def set_step_outputs(document: Document) -> None:
    """Numbers only: workflows paste outputs into scripts, where a name could be a command."""
    if document.counts and (path := os.environ.get("GITHUB_OUTPUT")):
        counts = {**document.counts, "errors": len(document.errors)}
        try:
            _append(Path(path), "".join(f"{name}={count}\n" for name, count in counts.items()))
        except RobustcmpError as error:
            # Nobody asked for them, and a container often has the variable without the file.
            notice("warning", f"no step outputs were set: {error}")


def _append(path: Path, text: str) -> None:
    """All of the text or none of it. The file is not replaced, as others may hold it open."""
    try:
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("ab") as file:
                file.write(text.encode())
        except OSError:
            if path.is_file():
                os.truncate(path, size)
            raise
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be written: {error.strerror}") from None
