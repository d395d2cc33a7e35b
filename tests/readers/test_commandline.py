"""Narrowed command lines. recorded/ holds what evaluation/gpu/odd_names.cu did on a GPU."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import replay
from hypothesis import given
from hypothesis import strategies as st

from robustcmp.model.keys import StateKey
from robustcmp.readers.nvbench.commandline import Invocation, with_duration, with_result
from robustcmp.readers.registry import read_result

RECORDED = Path(__file__).parent / "recorded"
ODD = RECORDED / "odd_names.json"
STATES = read_result(ODD).states
INVOCATION = Invocation.read(ODD)


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    """Run the replay program on the odd names; gives its result's path."""
    path = tmp_path_factory.mktemp("played") / "round-01/run.json"
    path.parent.mkdir()

    def run(arguments):
        replay.main(str(ODD), *with_result(arguments, path))
        return path

    return run


def points(*titles):
    chosen = {
        StateKey.of_state(state)
        for state in STATES
        if state.title.replace(" Device=0", "") in titles
    }
    assert len(chosen) == len(titles)
    return chosen


@pytest.mark.parametrize("case", json.loads((RECORDED / "odd_names_selections.json").read_text()))
def test_the_replay_program_selects_as_the_real_one_did(case, play):
    assert [state.title for state in read_result(play(case["arguments"])).states] == case["states"]


@given(st.sets(st.sampled_from([StateKey.of_state(state) for state in STATES]), min_size=1))
def test_each_wanted_state_runs_as_often_as_at_first(play, wanted):
    ran = Counter(map(StateKey.of_state, read_result(play(INVOCATION.narrow([], wanted))).states))
    at_first = Counter(StateKey.of_state(state) for state in STATES)
    assert {point: ran[point] for point in wanted} == {point: at_first[point] for point in wanted}


@given(st.data())
def test_ordinary_states_are_selected_exactly(examples, data):
    path = examples / "benchmarks/copy_bandwidth.json"
    everything = [StateKey.of_state(state) for state in read_result(path).states]
    wanted = data.draw(st.sets(st.sampled_from(everything), min_size=1))
    listed = json.loads(path.read_text())["benchmarks"]
    _, blocks = replay.parse(Invocation.read(path).narrow([], wanted))
    chosen = [replay.select(replay.find_benchmark(listed, name), own) for name, own in blocks]
    assert sum(len(benchmark["states"]) for benchmark in chosen) == len(wanted)


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["typed T{ct}=I32 N=2^20"], "-b|typed|-a|T{ct}=[I32]|-a|N[pow2]=[20]"),
        (["typed T{ct}=I32 N=2^20", "typed T{ct}=I32 N=2^4"], "-b|typed|-a|T{ct}=[I32]"),
        (
            ["typed T{ct}=ns::plain N=2^4"],
            "-b|typed|-a|T{ct}=[ns::plain,ns::plain]|-a|N[pow2]=[4]",
        ),
        (["typed T{ct}=pair<a, b> N=2^4"], "-b|typed|-a|N[pow2]=[4]"),
        (["typed T{ct}=twin N=2^4"], "-b|typed|-a|N[pow2]=[4]"),
        (["floats X=1e-09", "floats X=-2"], "-b|floats|-a|X=[1e-09,-2.0]"),
        (["strings S=a b", "strings S=k=v"], "-b|strings|-a|S=[a b,k=v]"),
        (["strings S=1:2"], "-b|strings"),
        (["repeats N=1"], "-b|repeats|-a|N=[1,1]|-b|4|-a|N=[1]"),
        (["2d N=2 N=2"], "-b|5|-a|N=[2]"),
        (["units Size [B]=1 Block size=64"], "-b|units|-a|Block size=[64]"),
        (["bare"], "-b|bare"),
    ],
)
def test_spelling(titles, expected):
    assert INVOCATION.narrow(["bench"], points(*titles)) == ["bench", *expected.split("|")]


def test_floats_that_share_a_name_stay_apart():
    third = {
        StateKey.of_state(state) for state in STATES if state.axes and state.axes[0].value == 1 / 3
    }
    assert INVOCATION.narrow([], third) == ["-b", "floats", "-a", "X=[0.3333333333333333]"]


def test_the_users_options_stay_with_their_benchmarks(play):
    own = "-d 0 -b floats --timeout 3 -b 4 -a N=[3,1] -d 0 -b bare --timeout 9"
    invocation = Invocation.read(play(own.split()))
    command = f"python -b bench.py {own}".split()
    assert " ".join(invocation.narrow(command, points("repeats N=3", "bare"))) == (
        "python -b bench.py -d 0 -b 4 -a N=[3,1] -d 0 -a N=[3] -b bare --timeout 9"
    )


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("-b bare -b floats --rmm_mode async", "-b bare --rmm_mode async"),
        ("-b floats --pool=2 -q --no-batch -b bare -d 0", "-b bare -d 0 --pool=2 -q"),
        ("-b bare --size 1 2 --timeout 3 -b floats", "-b bare --timeout 3 --size 1 2"),
        ("--rmm_mode async -b bare -b floats --csv x", "--rmm_mode async -b bare --csv x"),
    ],
)
def test_an_option_that_is_not_a_benchmarks_own_belongs_to_every_round(play, own, expected):
    names = [word for word in own.split() if word in ("bare", "floats")]
    invocation = Invocation.read(play(["-b", names[0], "-b", names[1]]))
    assert invocation.narrow(own.split(), points("bare")) == expected.split()


@pytest.mark.parametrize(
    ("option", "titles", "expected"),
    [
        ("--disable-persisting-l2-cache", ["bare"], "-b bare"),
        (
            "--disable-persisting-l2-cache",
            ["repeats N=3", "bare"],
            "-b 4 --disable-persisting-l2-cache -a N=[3] -b bare",
        ),
        ("--patience -3", ["repeats N=3", "bare"], "-b 4 --patience -3 -a N=[3] -b bare"),
        ("--patience 3", ["bare"], "-b 4 --patience 3 -a N=[1] -b bare"),
    ],
)
def test_an_option_never_moves_to_another_benchmark(play, option, titles, expected):
    own = ["-b", "4", *option.split(), "-b", "bare"]
    invocation = replace(Invocation.read(play(["-b", "4", "-b", "bare"])), argv=tuple(own))
    assert " ".join(invocation.narrow(own, points(*titles))) == expected


def test_a_duration_overrides_each_benchmarks_own_timeout():
    command = with_duration(["bench", "-b", "a", "--timeout", "9", "-b", "b"], 0.2)
    _, blocks = replay.parse(command[1:])
    assert [dict(options)["--timeout"] for _, options in blocks] == ["0.2", "0.2"]


def test_a_launchers_option_is_not_taken_for_a_benchmark():
    command = ["python", "-b", "bench.py"]
    assert INVOCATION.narrow(command, points("bare")) == [*command, "-b", "bare"]


def test_benchmarks_that_a_wrapper_chose_cannot_be_narrowed(play):
    invocation = Invocation.read(play(["-b", "floats"]))
    assert not invocation.can_narrow(["wrapper.sh"])
