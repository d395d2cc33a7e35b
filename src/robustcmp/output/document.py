"""What a command has to say, apart from where it is shown.

A command builds one `Document` and hands it to `deliver`. The document makes its blocks of
Markdown anew for each `Medium`, whose methods escape the text and fit it to the width.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from robustcmp.findings.finding import Finding
from robustcmp.model.rows import Status
from robustcmp.output.symbols import EMOJI, SYMBOLS, colored
from robustcmp.output.tables import fitted_table, pipe_table, wrapped
from robustcmp.support import units
from robustcmp.support.escaping import markdown, plain, shorten, unlinked
from robustcmp.support.frozen import FrozenDict

MOST_FINDINGS = 8  # More would no longer be read at a glance.
_LONGEST_FINDING = 600
_WARNINGS_REPEATED = 3


class Medium(NamedTuple):
    """Where Markdown is going. The methods take plain text, and return Markdown."""

    width: int | None = None  # Only a terminal or --width sets one.
    color: bool = False
    on_github: bool = False  # This is a step summary or a comment.
    is_comment: bool = False

    def escape(self, text: str) -> str:
        return unlinked(markdown(text)) if self.on_github else markdown(text)

    def wrap(self, escaped: str) -> str:
        return wrapped(escaped, self.width) if self.width else escaped

    def paragraph(self, text: str, bullet: str = "") -> str:
        escaped = self.escape(text)
        # A name at the start of a line could open a heading, a quotation or a list.
        guard = "\\" if escaped.startswith(("#", ">", "+", "-", "::")) else ""
        return self.wrap(bullet + guard + escaped)

    def heading(self, text: str, level: int = 1) -> str:
        """On GitHub the label is the title, so every heading lies under it."""
        return self.wrap(f"{'#' * (3 if self.on_github else level)} {self.escape(text)}")

    def items(self, lines: Sequence[str], most: int | None = None, bullet: str = "- ") -> str:
        """A list of the first `most` lines, and a count of the rest."""
        shown = list(lines[:most])
        if more := len(lines) - len(shown):
            shown.append(f"and {more:,} more")
        return "\n".join(self.paragraph(line, bullet) for line in shown)

    def table(
        self, headers: Sequence[str], aligns: Sequence[str], cells: Sequence[Sequence[str]]
    ) -> str:
        """Unlike other text, headers and cells come escaped, so that they can hold colour."""
        if self.width:
            return fitted_table(headers, aligns, cells, self.width)
        return pipe_table(headers, aligns, cells)

    def command(self, text: str) -> str:
        """A shell command. It is neither escaped nor wrapped, so that it can be copied."""
        return f"    {plain(text)}"

    def findings(self, findings: Sequence[Finding[object]]) -> str:
        """A list of the worst findings, and a count of the rest."""
        shown = findings if len(findings) == MOST_FINDINGS + 1 else findings[:MOST_FINDINGS]
        lines = list(map(self.finding, shown))
        if rest := Counter(finding.kind for finding in findings[len(shown) :]):
            kinds = ", ".join(f"{size:,} {kind.replace('_', ' ')}" for kind, size in rest.items())
            lines.append(self.wrap(f"- And {rest.total():,} more findings: {kinds}."))
        return "\n".join(lines)

    def finding(self, finding: Finding[object]) -> str:
        tone = finding.kind.tone
        mark = colored(SYMBOLS[tone], tone) if self.color else EMOJI[tone]
        item = self.wrap(f"- {mark} {self.escape(shorten(finding.text, _LONGEST_FINDING))}")
        if not (explanation := shorten(finding.explanation or "", _LONGEST_FINDING)):
            return item
        if self.on_github:  # A step summary would join two lines of one item.
            return f"{item}<br>{self.escape(explanation)}"
        return f"{item}\n{self.paragraph(explanation, '  ')}"


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Block:
    """Lines of Markdown, of which GitHub gets as many as its size limit leaves room for."""

    lines: Iterable[str]  # They are made only as far as they fit.
    size: int
    noun: str  # This is what one line is called in the note on those left out.
    header: str = ""  # A table's header is shown if any of its lines is.
    title: str = ""  # It is Markdown, and gets the number of lines.
    rank: int = 0  # The lowest is kept first, and equal ranks are kept in the order shown.
    folded: bool = False  # On GitHub, only the title shows until it is clicked.

    @classmethod
    def of_table(cls, table: str, noun: str, title: str = "", rank: int = 0) -> "Block":
        """A table from `Medium.table`, which GitHub may cut after any row."""
        lines = table.split("\n")
        header, rows = "\n".join(lines[:2]), lines[2:]
        return cls(lines=rows, size=len(rows), noun=noun, header=header, title=title, rank=rank)

    def split(self, most: int, rank: int, later_rank: int) -> tuple["Block", "Block"]:
        """The first lines open, and the rest folded."""
        lines, size = iter(self.lines), min(self.size, most)
        first = replace(self, rank=rank, size=size, lines=list(islice(lines, size)), folded=False)
        rest = replace(self, rank=later_rank, size=self.size - size, lines=lines, folded=True)
        return first, replace(rest, title=f"More {self.noun}s")

    def body(self, lines: Iterable[str]) -> str:
        return "\n".join([self.header, *lines] if self.header else lines)


class Annotation(NamedTuple):
    """A note on a run of GitHub Actions. It is an error if one of its `gates` failed."""

    title: str  # It must hold no name, as a title has further escapes.
    message: str
    gates: Collection[str]
    only_as_error: bool = False


class Document(NamedTuple):
    """The answer, the findings and the blocks of one command, with its data and its gates."""

    name: str  # A comment starts with the marker `<!-- robustcmp-NAME -->`.
    headline: str
    tone: Status  # The headline takes this status's colour.
    # These follow the findings. A string is kept or left out whole, and an empty one is skipped.
    blocks: Callable[[Medium], Iterable[Block | str]]
    findings: Sequence[Finding[object]] = ()
    warnings: Sequence[str] = ()
    errors: Sequence[str] = ()  # Any of them makes the exit status 1.
    label: str | None = None
    facts: Sequence[str] = ()  # GitHub shows them in small print at the end.
    # A layout that scripts parse has no answer above it, and is fitted only if --width asks.
    has_fixed_layout: bool = False
    # Where nothing changed, the comment is short, however many warnings there are.
    is_all_clear: bool = False
    exports: Mapping[str, Callable[[], str | bytes]] = FrozenDict()  # They go by format.
    page: Callable[[bool], str] | None = None  # It is told whether to start dark.
    counts: Mapping[str, int] = FrozenDict()  # Gates and step outputs read these.
    count_in_words: Callable[[int], str] = lambda count: units.count(count, "row")
    annotations: Callable[[], Iterable[Annotation]] = tuple

    def render(self, medium: Medium, height: int | None = None) -> Iterator[str]:
        """Markdown for a file or a terminal, in pieces, as all of it can be very large.

        If it does not fit a screen of this `height`, it ends with its answer again.
        """
        lines = len(self.warnings)  # They went to standard error, above the report.
        for index, block in enumerate(filter(None, self._whole_blocks(medium))):
            yield f"\n{block}\n" if index else f"{block}\n"
            lines += block.count("\n") + 2
        if height is not None and lines > height:
            warnings = [f"- Warning: {plain(text)}" for text in self.warnings[:_WARNINGS_REPEATED]]
            if more := len(self.warnings) - len(warnings):
                warnings.append(f"- And {units.count(more, 'more warning')}, above the report.")
            again = medium.wrap("\n".join(warnings)), *self._answer(medium)
            yield from (f"\n{block}\n" for block in again if block)

    def _whole_blocks(self, medium: Medium) -> Iterator[str]:
        if medium.width or not self.has_fixed_layout:
            yield from self._answer(medium)
        for block in self.blocks(medium):
            if isinstance(block, str):
                yield block
            elif block.size:
                yield block.title and medium.wrap(f"# {block.title}")
                yield block.body(block.lines)

    def _answer(self, medium: Medium) -> tuple[str, str]:
        """The findings get no heading, which scripts would take for a benchmark's."""
        return medium.paragraph(self.headline), medium.findings(self.findings)
