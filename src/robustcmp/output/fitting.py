"""Sections of Markdown within a limit in bytes. The least important lines go first."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from robustcmp.support import units

SUMMARY_LIMIT = 1 << 20
COMMENT_LIMIT = 1 << 16  # characters, and no text has more of those than bytes


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Section:
    """A table or a list."""

    title: str  # an open section may have none
    noun: str  # what one line is, for the note on those left out
    size: int
    lines: Iterable[str]  # made only as far as they fit
    rank: int  # the lowest is kept first
    header: str = ""
    collapsed: bool = True

    def render(self, lines: Sequence[str], shown: int) -> str:
        count = f"{self.size:,}" if shown == self.size else f"{shown:,} of {self.size:,}"
        title, body = f"{self.title} ({count})", self.header + "".join(lines)
        if self.collapsed:
            return f"<details><summary>{title}</summary>\n\n{body}\n</details>\n\n"
        return f"### {title}\n\n{body}\n" if self.title else f"{body}\n"


def size_of(text: str) -> int:
    return len(text.encode())


def fit(lead: str, sections: Sequence[Section], footer: str, limit: int) -> str | None:
    """The lead, a note on what is left out, the sections and the footer; None if too long."""
    left_out: Counter[str] = Counter()
    ranked = sorted((each for each in sections if each.size), key=lambda section: section.rank)
    for section in ranked:
        left_out[section.noun] += section.size
    # The note can only shrink from here.
    room = limit - size_of(lead + _note(left_out) + footer)
    if room < 0:
        return None
    kept: dict[Section, list[str]] = {}
    for section in ranked:
        room -= size_of(section.render([], max(0, section.size - 1)))
        lines = kept[section] = []
        for line in section.lines:
            room -= size_of(line)
            if room < 0:
                break
            lines.append(line)
        left_out[section.noun] -= len(lines)
        if room < 0:
            break
    blocks = (each.render(kept[each], len(kept[each])) for each in sections if kept.get(each))
    return lead + _note(left_out) + "".join(blocks) + footer


def _note(left_out: Mapping[str, int]) -> str:
    parts = [units.count(size, noun) for noun, size in left_out.items() if size]
    return f"Left out to fit GitHub's size limit: {', '.join(parts)}.\n\n" if parts else ""
