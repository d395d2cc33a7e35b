"""Telling a stuck program from a slow one, on a clock that the test sets."""

import math
from itertools import count
from types import SimpleNamespace

import pytest

from robustcmp.support import process

HANG_AFTER = 10


@pytest.fixture
def first_symptom(tmp_path, monkeypatch):
    """When and why a program that does this every three seconds is ended, within five minutes."""
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(process, "time", SimpleNamespace(monotonic=lambda: clock.now))
    log = tmp_path / "run.log"
    log.touch()
    changes = count()

    def watch(*, prints, writes, most_silence):
        watchdog = process.Watchdog(log, tmp_path, HANG_AFTER, most_silence)
        for clock.now in range(3, 300, 3):
            if prints:
                log.write_text("." * clock.now)
            if writes:
                before = process._newest_change(tmp_path)
                while process._newest_change(tmp_path) == before:  # file times are coarse
                    (tmp_path / "object.o").write_text(str(next(changes)))
            if symptom := watchdog.symptom():
                return clock.now, symptom.partition(" for ")[0]
        return None

    return watch


@pytest.mark.parametrize(
    ("prints", "writes", "most_silence", "expected"),
    [
        (False, False, HANG_AFTER, (12, "it wrote nothing")),
        (True, False, HANG_AFTER, (51, "it wrote no file")),
        (False, True, HANG_AFTER, None),
        (False, False, math.inf, (51, "it wrote no file")),
        (False, True, math.inf, None),
    ],
    ids=["silent", "only prints", "busy", "stuck build", "busy build"],
)
def test_only_new_files_keep_a_program_alive_for_long(
    first_symptom, prints, writes, most_silence, expected
):
    assert first_symptom(prints=prints, writes=writes, most_silence=most_silence) == expected
