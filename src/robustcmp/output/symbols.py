"""How each status looks. A symbol stands beside each colour, for readers who cannot see it."""

from robustcmp.model.rows import Status

SYMBOLS = {  # The most urgent comes first.
    Status.SLOW: "▲",
    Status.FAST: "▼",
    Status.AMBG: "◆",
    Status.UNKNOWN: "○",
    Status.SAME: "●",
}
EMOJI = {
    Status.FAST: "🟢",
    Status.SLOW: "🔴",
    Status.SAME: "🔵",
    Status.AMBG: "🤷",
    Status.UNKNOWN: "🟡",
}
_ANSI = {Status.FAST: 32, Status.SLOW: 31, Status.SAME: 34, Status.AMBG: 90, Status.UNKNOWN: 33}


def colored(text: str, status: Status) -> str:
    return f"\x1b[{_ANSI[status]}m{text}\x1b[39m"


def status_cell(status: Status, color: bool) -> str:
    return colored(status, status) if color else f"{EMOJI[status]} {status}"
