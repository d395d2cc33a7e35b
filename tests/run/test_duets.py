"""CPU-only rows, measured with both sides at once on one core."""

import os
import re
import sys
from pathlib import Path

import pytest
from run_folders import paired_runs

import robustcmp

pytestmark = pytest.mark.usefixtures("in_scratch")

CALL = ["-b", "api_latency", "-a", "Call=cudaGetDeviceCount"]
TRANSFER = ["-b", "transfer"]


@pytest.fixture
def unchanged(replay):
    other_runs = replay("base", "--first", "8")
    return ["run", "--ref-command", replay(), "--cmp-command", other_runs, "--out", "out"]


def schedules():
    return [(run["round"], run["schedule"]) for run in paired_runs()]


def test_an_open_cpu_row_is_settled_by_duets_alone(command, unchanged):
    allowed = os.sched_getaffinity(0)
    assert "round 2 of at most 20, both sides at once" in command(*unchanged, "--", *CALL).err
    (row,) = robustcmp.compare("out").rows
    assert (row.status, row.schedule, row.change) == ("SAME", "duet", 0)
    assert row.cmp.runs == len(paired_runs()) - 1  # the interleaved round is not among them
    assert "Measured with both sides at once on one core" in row.message
    logs = [log.read_text() for log in Path("out/round-02").glob("*.log")]
    assert [re.search("on cores (.*)", log)[1] for log in logs] == [str(max(allowed))] * 2
    assert os.sched_getaffinity(0) == allowed


def test_the_sides_of_a_duet_run_at_the_same_time(replay):
    def waiting_for(own, other, *options):
        meet = f'case "$*" in *-duet.json) >{own}; until [ -e {other} ]; do sleep 0.01; done; esac'
        return ["sh", "-c", f'{meet}; exec {replay("base", *options)} "$@"', "sh"]

    sides = waiting_for("a", "b"), waiting_for("b", "a", "--first", "8")
    robustcmp.run(*sides, arguments=CALL, out="out", max_rounds=2, hang_after=20)
    assert paired_runs()[1]["seconds"].keys() == {"ref", "cmp"}


def test_gpu_rows_are_never_part_of_a_duet(command, unchanged):
    command(*unchanged, "--max-rounds", "2", "--", *CALL, *TRANSFER)
    assert schedules() == [(1, "in_turn"), (2, "duet"), (2, "in_turn")]
    _, duet, interleaved = (run["commands"]["ref"] for run in paired_runs())
    assert "transfer" not in duet
    assert "api_latency" not in interleaved


def test_duets_can_be_turned_off_for_the_rest_of_a_run(command, unchanged):
    command(*unchanged, "--no-duet", "--max-rounds", "2", "--", *CALL)
    command(*unchanged, "--resume", "--max-rounds", "3", "--", *CALL)
    assert schedules() == [(1, "in_turn"), (2, "in_turn"), (3, "in_turn")]
    assert robustcmp.compare("out").rows[0].schedule == "in_turn"


def test_a_program_that_cannot_run_twice_at_once_goes_on_interleaved(
    command, unchanged, monkeypatch
):
    monkeypatch.setenv("REPLAY_FAULT", "2cmp-duet:fail")
    status, _, err = command(*unchanged, "--max-rounds", "3", "--", *CALL)
    assert (status, "were interleaved from then on" in err) == (0, True)
    assert schedules() == [(1, "in_turn"), (2, "duet"), (3, "in_turn")]
    assert robustcmp.compare("out").rows[0].cmp.runs == 2


def test_a_slowdown_that_only_interleaved_rounds_show_trips_the_gate(
    command, unchanged, monkeypatch
):
    monkeypatch.setenv("REPLAY_FAULT", r"\d+cmp:disturb")  # as lost threads would, but in no duet
    assert command(*unchanged, "--fail-on", "regression", "--", *CALL).status == 3
    assert (2, "duet") in schedules()
    assert robustcmp.compare("out").rows[0].schedule == "in_turn"


@pytest.mark.parametrize("threaded_side", ["ref", "cmp"])
def test_a_state_that_uses_threads_is_never_confined_to_one_core(threaded_side):
    program = [sys.executable, Path(__file__).with_name("threaded.py")]
    launcher = ["sh", "-c", '"$@"; true', "sh"]
    sides = ([*launcher, *program, "0.1" if s == threaded_side else "0"] for s in ("ref", "cmp"))

    _, row, _ = robustcmp.run(*sides, out="out", max_rounds=2).rows

    first, *later = paired_runs()
    assert first["threaded"] == ["hash"]
    assert [run["schedule"] for run in later if "hash" in run["states"]] == ["in_turn"]
    assert "as it uses several threads" in row.message
