import json
import shutil
import sys
from pathlib import Path

import pytest
from builders import State, samples, write_result

import robustcmp
from robustcmp import RobustcmpError
from robustcmp.rank.race import FINAL_ROUNDS

pytestmark = pytest.mark.usefixtures("in_scratch")
TESTS = Path(__file__).parents[1]
# It plays back the next of its results on each call, and then the last one again.
PLAYER = """#!/bin/sh
name=$(basename "$0"); echo "$name" >> calls; call=$(grep -cx "$name" calls)
[ -e "played/$name.$call.json" ] || call=last
for result; do :; done
cp "played/$name.$call.json" "$result"
"""


def program(name, *micros):
    """A time of None makes that call fail."""
    Path("build").mkdir(exist_ok=True)
    Path("build", name).write_text(PLAYER)
    Path("build", name).chmod(0o755)
    for call, time in enumerate(micros, 1):
        path = Path(f"played/{name}.{'last' if call == len(micros) else call}.json")
        state = State(samples((time or 1) * 1e-6, spread=0.02, size=20, seed=call))
        write_result(path, state, sidecars=False)
        if time is None:
            path.write_text("")


def calls(name):
    return Path("calls").read_text().split().count(name)


def race(**options):
    return robustcmp.rank(programs="build/sum.*", out="race", **options)


def test_only_those_in_doubt_run_again_and_luck_does_not_win():
    program("sum.lucky", 98, 106)
    program("sum.good", 100)
    program("sum.base", 150)
    program("sum.slow", 9000)
    ranking = race(baseline="base")
    assert [one.name for one in ranking.tied] == ["sum.good"]
    assert calls("sum.slow") == 1
    assert calls("sum.good") - FINAL_ROUNDS == calls("sum.lucky") > 1
    assert ranking.gain.against == "sum.base"
    assert ranking.gain.change == pytest.approx(-1 / 3, abs=0.01)
    assert "Measured afresh in 5 rounds" in ranking.render()


def test_a_gain_that_new_runs_do_not_bear_out_is_not_claimed():
    program("sum.lucky", 70, 100)
    program("sum.base", 100, 100)
    ranking = race(baseline="base")
    assert (ranking.answer, ranking.beats_baseline) == ("Tied", False)
    assert ranking.gain.change == pytest.approx(0, abs=1e-6)


def test_a_winner_that_is_slower_afresh_does_not_win():
    program("sum.lucky", 70, 130)
    program("sum.good", 100)
    program("sum.base", 115)
    ranking = race(baseline="base")
    assert ([one.name for one in ranking.tied], ranking.beats_baseline) == (["sum.good"], True)
    assert (ranking.gain.name, ranking.gain.against) == ("sum.good", "sum.base")
    assert ranking.gain.change == pytest.approx(100 / 115 - 1, abs=0.01)


def test_the_gain_is_that_of_the_first_candidate():
    program("sum.a", 99.8, 100.3, 100.1, 100.4, 100, 100.2)
    program("sum.b", 100)
    program("sum.base", 150)
    ranking = race(baseline="base", margin=0.1)
    assert ([one.name for one in ranking.tied], ranking.gain.name) == (["sum.a", "sum.b"], "sum.a")
    assert race(baseline="base", margin=0.1, resume=True) == ranking


def test_programs_may_lie_anywhere_and_start_with_each_others_names(tmp_path, monkeypatch):
    for number, name in enumerate(["sum", "sum.a", "sum.a.b", "sum.a.b.c", "other"]):
        program(name, 100 + 50 * number)
    shutil.copytree("played", "here/played")
    shutil.move("build/other", "here")
    monkeypatch.chdir("here")
    options = {"programs": [str(tmp_path / "build/sum"), "../build/sum.*", "oth*"], "out": "race"}
    ranking = robustcmp.rank(**options)
    assert [one.name for one in ranking.candidates[::4]] == ["build/sum", "here/other"]
    assert robustcmp.rank(**options, resume=True) == ranking


def test_a_program_that_fails_is_listed_apart():
    program("sum.crash", None)
    program("sum.late", 100, None)
    program("sum.good", 100.5)
    program("sum.base", 150)
    ranking = race()
    assert [one.name for one in ranking.candidates] == ["sum.good", "sum.base"]
    assert {(one.name, one.reason) for one in ranking.excluded} == {
        ("sum.crash", "broken"),
        ("sum.late", "broken"),
    }


def test_a_program_with_several_candidates_that_fails_stops_no_other():
    program("sum.crash", None)
    program("sum.flaky", 50, None)
    program("sum.good", 100)
    ranking = race(across="benchmark")
    assert [one.name for one in ranking.candidates] == ["sum.good bench"]
    assert [one.name for one in ranking.excluded] == ["sum.crash", "sum.flaky bench"]


def test_a_winner_that_fails_afresh_does_not_win():
    program("sum.flaky", 50, None)
    program("sum.good", 100)
    program("sum.base", 150)
    ranking = race(baseline="base")
    assert ([one.name for one in ranking.tied], ranking.beats_baseline) == (["sum.good"], True)
    assert [one.name for one in ranking.excluded] == ["sum.flaky"]


def test_a_race_stops_with_its_budget_and_resumes():
    program("sum.good", 100, 101, 99, 101, 99, 100)
    program("sum.near", 100.5, 107)
    program("sum.base", 150)
    short = race(baseline="base", budget=1e-6)
    assert [one.runs for one in short.candidates] == [1 + FINAL_ROUNDS, 1, 1 + FINAL_ROUNDS]
    assert "2 candidates still in doubt after 1 round; --resume" in short.warnings[0]
    with pytest.raises(RobustcmpError, match="holds a race; add --resume"):
        race()
    whole = race(baseline="base", resume=True)
    assert [one.name for one in whole.tied] == ["sum.good"]
    assert not any("in doubt" in warning for warning in whole.warnings)
    made = Path("calls").read_text()
    assert (race(baseline="base", resume=True), Path("calls").read_text()) == (whole, made)
    Path("build/sum.good").write_text(PLAYER + "# rebuilt\n")
    with pytest.raises(RobustcmpError, match=r"sum\.good has changed"):
        race(resume=True)


def test_the_value_of_a_variable_is_not_kept_but_its_change_is_noticed():
    program("sum.a", 100)
    program("sum.b", 200)
    race(command="env API_KEY=hunter2hunter2")
    assert not any(b"hunter2" in one.read_bytes() for one in Path("race").rglob("*.*"))
    with pytest.raises(RobustcmpError, match="another value"):
        race(command="env API_KEY=other", resume=True)


def test_one_command_is_narrowed_to_the_values_in_doubt(recordings, command):
    pattern = recordings / "h100-1/suite_a/base-*/run.json"
    player = f"{sys.executable} -S {TESTS / 'replay.py'} {pattern}"
    arguments = "--command", player, "--across", "Elements{io}", "--out", "race"
    status, out, err = command("rank", *arguments, "--", "-b", "copy")
    assert status == 0, err
    first, last = (
        {state["name"] for state in json.loads(path.read_text())["benchmarks"][0]["states"]}
        for path in (Path("race/round-01/result.json"), next(Path("race").glob("final-*/*.json")))
    )
    assert (len(last), last < first, out.startswith("Best: Elements{io}=")) == (2, True, True)


def test_a_race_folder_of_version_1_resumes():
    program("sum.a", 100)
    program("sum.b", 200)
    shutil.copytree(TESTS / "stored/race-1", "race")
    ranking = race(resume=True)
    assert [one.name for one in ranking.candidates] == ["sum.a", "sum.b"]
    assert not Path("calls").exists()
