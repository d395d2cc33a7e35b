"""The streams and exit statuses that every command shares."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from robustcmp._version import __version__
from robustcmp.errors import RobustcmpError
from robustcmp.support.escaping import plain
from robustcmp.support.variables import mask_message

BAD_INPUT = 1
GATE_TRIPPED = 3
INTERRUPTED = 130
PIPE_CLOSED = 141


class _StoreLast(argparse.Action):
    """Stores a value as argparse does, and warns when that overrides another."""

    _earlier: tuple[argparse.Namespace, object] | None = None

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if self._earlier and self._earlier[0] is namespace and self._earlier[1] != values:
            hint = "; a [[policy]] table sets it for some" if self.dest.startswith("margin") else ""
            notice(
                "warning",
                f"{option_string} is given twice with different values, "
                f"and the last counts for everything{hint}",
            )
        if option_string:
            self._earlier = namespace, values
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    masked_arguments: Sequence[str] = ()  # The values of their variables are kept out of errors.

    def error(self, message: str) -> NoReturn:
        super().error(plain(mask_message(message, self.masked_arguments)))


def new_parser(program: str, description: str, examples: str) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=program,
        description=description,
        epilog=f"examples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # Otherwise each new option could break a script.
    )
    parser.register("action", None, _StoreLast)
    parser.add_argument("--version", action="version", version=f"robustcmp {__version__}")
    return parser


def notice(level: str, message: str) -> None:
    if sys.stderr:  # If it was closed, print would write into the report.
        print(f"robustcmp: {level}: {plain(message)}", file=sys.stderr)


def tell_problems(warnings: Iterable[str], errors: Iterable[str]) -> None:
    for level, messages in ("warning", warnings), ("error", errors):
        for message in messages:
            notice(level, message)


def write_out(text: str | Iterable[str]) -> None:
    if not sys.stdout:
        raise RobustcmpError("standard output cannot be written: it is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.stdout.writelines([text] if isinstance(text, str) else text)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        discard_output()
        raise RobustcmpError(f"standard output cannot be written: {error.strerror}") from None


def discard_output() -> None:
    """Call this after a failed write, or Python tries the same bytes again when it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def wants_color(no_color: bool) -> bool:
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    return is_terminal and not no_color and not os.environ.get("NO_COLOR")


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None] | None]:
    """A bar that appears on a terminal once the work has taken a second."""
    if not sys.stderr or not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
    with tqdm(desc=title, total=1.000001, delay=1, leave=False, bar_format=layout) as bar:

        def advance(share: float) -> None:
            bar.update(share)

        yield advance
