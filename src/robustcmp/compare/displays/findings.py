"""The findings as a list, which stands under the first line wherever that is Markdown."""

from collections import Counter
from collections.abc import Sequence

from robustcmp.compare.displays.captions import SYMBOLS
from robustcmp.compare.displays.cells import EMOJI, colored
from robustcmp.findings.finding import Finding
from robustcmp.support.escaping import markdown, shorten

MOST_FINDINGS = 8  # more would no longer be read at a glance
_LONGEST = 600


def finding_items(findings: Sequence[Finding[object]], color: bool = False) -> list[str]:
    """The worst ones, and a count of the rest. Each item is one line, without its bullet."""
    shown = findings if len(findings) == MOST_FINDINGS + 1 else findings[:MOST_FINDINGS]
    items = [finding_item(finding, color) for finding in shown]
    if rest := Counter(finding.kind for finding in findings[len(shown) :]):
        kinds = ", ".join(f"{size:,} {kind}" for kind, size in rest.items())
        items.append(f"And {rest.total():,} more findings: {kinds}.")
    return items


def finding_item(finding: Finding[object], color: bool = False) -> str:
    # The mark also keeps a name from opening a block of its own, such as a quote.
    status, text = finding.kind.tone, markdown(shorten(finding.text, _LONGEST))
    return f"{colored(SYMBOLS[status], status) if color else EMOJI[status]} {text}"


def findings_list(findings: Sequence[Finding[object]], color: bool = False) -> str:
    return "\n".join(f"- {item}" for item in finding_items(findings, color))
