"""What is open in a history, when it is new, and what closes it."""

import json
import shlex
from datetime import datetime, timedelta

import numpy as np
import pytest
from nights import A100, flat, make_store, write_night

import robustcmp
from robustcmp.bisect import command as bisect
from robustcmp.compare.options import keywords_from


def levels(*stretches, noise=0.003):
    """Four series, of which the first is at each (factor, nights) in turn."""
    factors = np.concatenate([np.full(nights, float(factor)) for factor, nights in stretches])
    times = flat(nights=len(factors), noise=noise)
    times[0] *= factors
    return times


def opened(history):
    return [(one.axes["N"], one.kind) for one in history.regressions]


def mornings(folder, times, first, machines=None):
    """The history on each morning from `first` on."""
    store = make_store(folder, times, machines)
    histories = []
    for _ in range(first, times.shape[1]):
        histories.append(robustcmp.history(store))
        max(store.glob("*.parquet")).unlink()
    return histories[::-1]


def red(histories):
    return [len(one.points) - 1 for one in histories if one.tally.tripped(["new"])]


def each_night(folder, by_machine):
    """A store in which every machine records every night, an hour after the one before."""
    for hour, (machine, times) in enumerate(by_machine.items()):
        for night, column in enumerate(times.T):
            if not np.isnan(column).all():
                result = write_night(folder / f"{machine}/{night}/run.json", column)
                date = datetime(2026, 1, 1, hour) + timedelta(night)
                options = {"label": f"n{night}", "date": date, "machine": machine}
                robustcmp.record(result.parent, folder / "store", **options)
    return folder / "store"


def run_printed(command, text):
    _, *words = shlex.split(text)
    assert command(*words).status == 0


@pytest.mark.parametrize(
    ("stretches", "gap", "answer"),
    [
        ([(1, 7), (1.2, 30)], 0.2, "Slower"),
        ([(1, 7), (1.5, 6), (1.1, 6)], 0.1, "Slower"),
        ([(1, 7), (0.8, 5), (1, 6)], 0.25, "Slower"),
        ([(1, 7), (1.015, 12), (1.03, 12)], 0.03, "Slower"),
        ([(1, 7), (1.3, 5), (1.15, 5), (1, 5)], None, "No change found"),
        ([(1, 8), (0.8, 4), (1, 4)], None, "No change found"),
        ([(1, 8), (1.3, 1), (1, 1)], None, "No change found"),
        ([(1, 8), (0.8, 1)], None, "No change found"),
        ([(1, 8), (0.8, 2)], None, "Faster"),
        ([(1, 3), (1.3, 3)], None, "Undecided"),
    ],
    ids=[
        *("old", "partly fixed", "lost gain", "small steps", "fixed in two steps", "short dip"),
        *("spike", "fast once", "faster", "never held"),
    ],
)
def test_the_gap_lies_above_the_best_level_held(tmp_path, stretches, gap, answer):
    history = robustcmp.history(make_store(tmp_path, levels(*stretches, noise=0.001)))
    gaps = [] if gap is None else [pytest.approx(gap, abs=0.005)]
    assert ([one.change for one in history.regressions], history.answer) == (gaps, answer)
    assert history.headline.startswith(answer)
    assert all(one.step.change > 0 for one in history.regressions)


def test_a_step_is_new_once_and_so_is_a_further_one(tmp_path):
    histories = mornings(tmp_path, levels((1, 11), (1.3, 4), (3, 2), (1, 2)), 10)
    assert red(histories) == [11, 15]
    assert [bool(one.regressions) for one in histories] == [False] + [True] * 7 + [False]
    first, second, further = (histories[index].regressions[0] for index in (1, 2, 5))
    assert (first.seen_once, second.seen_once) == (True, False)
    assert (further.step.point, further.change) == (15, pytest.approx(2, abs=0.05))


def test_a_jump_that_past_spikes_explain_is_new_when_it_is_confirmed(tmp_path):
    times = levels((1, 40), (1.2, 6))
    times[0, [8, 21]] *= 1.2
    assert len(red(histories := mornings(tmp_path, times, 40))) == 1
    assert (histories[0].regressions, histories[-1].regressions[0].step.point) == ((), 40)


def test_a_jump_of_most_series_waits_for_the_next_point(tmp_path):
    times = flat(nights=18)
    times[:, 10] *= 1.3
    times[:, 15:] *= 1.2
    histories = mornings(tmp_path, times, 10)
    answers = ["Undecided", *["No change found"] * 4, "Undecided", "Slower", "Slower"]
    assert ([one.answer for one in histories], red(histories)) == (answers, [16])


def test_a_young_series_that_jumps_is_no_all_clear(tmp_path):
    times = flat(states=60, nights=6, noise=0.01)
    times[0, -1] *= 1.25
    assert robustcmp.history(make_store(tmp_path, times)).answer in ("Slower", "Undecided")


@pytest.mark.parametrize(("value", "kind"), [(np.nan, "missing"), (np.inf, "broken")])
def test_a_loss_stays_open_until_it_is_back_or_accepted(command, tmp_path, value, kind):
    times = flat(nights=20)
    times[1, 6:] = times[2, 6:10] = value
    histories = mornings(tmp_path / "a", times, 5)
    assert (red(histories), opened(histories[-1])) == ([6], [(1, kind)])
    store = make_store(tmp_path, times)
    (lost,) = robustcmp.history(store).regressions
    assert (lost.point, lost.change, lost.from_commit) == (6, None, "c0ffee05")
    assert command("history", store, "--fail-on", "regression", "--recent", 1).status == 3
    run_printed(command, lost.accept)
    assert robustcmp.history(store).answer == "No change found"


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("Out of memory", [(3, "untimed")]),
        ("Warmup time did not meet skip_time limit: 4.000us < 5.000us.", []),
    ],
)
def test_a_skip_is_a_loss_unless_the_state_got_too_short(tmp_path, reason, expected):
    store = make_store(tmp_path, flat())
    tonight = write_night(tmp_path / "run.json", [1e-3, 1e-3, 1e-3, np.inf])
    tonight.write_text(tonight.read_text().replace("Unexpected error: out of memory", reason))
    history = robustcmp.history([store, tonight])
    assert opened(history) == expected
    assert all(one.message == reason and one.accept is None for one in history.regressions)


def test_a_note_accepts_its_series_up_to_its_point(tmp_path):
    times = flat(nights=20)
    times[:2, 6:] *= 1.2
    times[0, 8:] *= 1.1
    store = make_store(tmp_path, times)
    robustcmp.note(store, "n5", "Too early", accept=True)
    robustcmp.note(store, "n12", "Only a remark")
    robustcmp.note(store, "n6", "Bounds checks", accept=True, axes="N=0")
    history = robustcmp.history(store)
    gaps = {one.axes["N"]: one.change for one in history.regressions}
    assert gaps == pytest.approx({0: 0.1, 1: 0.2}, abs=0.01)
    assert [(one.point, one.series) for one in history.notes] == [(5, None), (6, (0,)), (12, None)]
    assert "n6: accepted for 1 series: Bounds checks" in history.render()


def test_each_printed_command_accepts_its_own_finding_alone(command, tmp_path):
    times = flat(states=6, nights=20)
    times[:2, 6:] *= 1.2
    times[3, 6:] *= 2
    times[5, 12:] = np.nan
    store = make_store(tmp_path, times, each=lambda night: {"benchmark": "-it's [a] $(b)"})

    def printed(*options):
        lines = command("history", store, *options).out.splitlines()
        return [line for line in lines if line.startswith("    robustcmp note")]

    (only,) = printed("-a", "N=0")
    run_printed(command, only)
    assert opened(robustcmp.history(store)) == [(3, "slower"), (1, "slower"), (5, "missing")]
    worst, *_, everything = printed()
    run_printed(command, worst)
    assert opened(robustcmp.history(store)) == [(1, "slower"), (5, "missing")]
    run_printed(command, everything)
    assert robustcmp.history(store).regressions == ()


def test_a_drift_is_open_and_its_command_accepts_it(command, tmp_path):
    times = flat(nights=40)
    times[0] *= 1.004 ** np.arange(40)
    store = make_store(tmp_path, times)
    (drift,) = robustcmp.history(store).regressions
    assert (drift.step.kind, drift.bisect) == ("drift", None)
    assert drift.change == pytest.approx(0.15, abs=0.02)
    run_printed(command, drift.accept)
    assert robustcmp.history(store).regressions == ()


@pytest.mark.parametrize(
    ("new", "option"),
    [({"benchmark": "tiled"}, "sum=tiled"), ({"axis": "Size"}, "N=Size")],
)
def test_a_rename_is_suggested_and_kept_by_bisect(command, tmp_path, new, option):
    times = flat()
    times[0, 9:] *= 2
    store = make_store(tmp_path, times, each=lambda night: new if night >= 9 else {})
    assert f"--rename {option}" in command("history", store).out
    settings = {"rename": option, "timing": "cpu", "margin": 0.05, "margin_time": 2e-6}
    (joined,) = robustcmp.history(store, **settings).regressions
    given = keywords_from(bisect.build_parser("").parse_args(shlex.split(joined.bisect)[2:]))
    assert {name: given[name] for name in settings} == settings | {"rename": [option]}


@pytest.mark.parametrize("since", [10, 15])
@pytest.mark.parametrize(("others", "gap"), [(1, 2), (1.1, 2), (0.8, 2), (3, 8)])
def test_a_new_machine_excuses_only_what_it_plausibly_did(tmp_path, since, others, gap):
    times = flat(states=6)
    times[:, since:] *= others
    times[0, since:] *= 3
    history = robustcmp.history(make_store(tmp_path, times, "a" * since + "b" * (16 - since)))
    if others == 3 and since == 15:
        assert history.answer == "Undecided"
        return
    worst = history.regressions[0]
    assert (len(history.regressions), worst.axes["N"]) == (6 if others == 3 else 1, 0)
    assert worst.change == pytest.approx(gap, rel=0.03)
    assert worst.coincidence == "another machine, b after a"


def test_a_new_machine_neither_closes_nor_widens_a_gap(tmp_path):
    times = levels((1, 20), (1.3, 10), (1.18, 10), noise=0.008)
    times[:, 26:] *= 1.04
    (one,) = robustcmp.history(make_store(tmp_path, times, "a" * 26 + "b" * 14)).regressions
    assert one.change == pytest.approx(0.18, abs=0.015)


@pytest.mark.parametrize(("since", "faulty"), [(6, "a"), (12, "b"), (15, "a")])
@pytest.mark.parametrize("fault", [1.5, np.inf, np.nan])
def test_a_fault_on_one_machine_is_a_fault(tmp_path, since, faulty, fault):
    times = {"a": flat(seed=1), "b": 1.1 * flat(seed=2)}
    times[faulty][0, since:] *= fault
    (one,) = robustcmp.history(each_night(tmp_path, times)).regressions
    assert (one.axes["N"], one.is_new, one.machine) == (0, since == 15, faulty)
    assert one.change == (pytest.approx(0.5, abs=0.02) if fault == 1.5 else None)


@pytest.mark.parametrize("fault", [1.3, np.inf])
def test_a_note_for_one_machine_accepts_nothing_on_another(tmp_path, fault):
    times = {"a": flat(seed=1), "b": flat(seed=2)}
    for own in times.values():
        own[0, 9:] *= fault
    store = each_night(tmp_path, times)
    assert " on a" not in robustcmp.history(store).headline
    robustcmp.note(store, "n12", "A slower card", accept=True, machine="b")
    assert [one.machine for one in robustcmp.history(store).regressions] == ["a"]
    robustcmp.note(store, "n12", "So is this", accept=True, machine="a")
    assert robustcmp.history(store).regressions == ()


def test_a_machine_on_which_everything_is_slower_is_not_disturbed_for_ever(tmp_path):
    times = {"a": flat(seed=1), "b": flat(seed=2), "c": flat(seed=3)}
    times["b"][:, 10:] *= 1.3
    history = robustcmp.history(each_night(tmp_path, times))
    assert ([one.machine for one in history.regressions], history.disturbed) == (["b"] * 4, ())


def test_a_machine_that_joins_a_pool_brings_no_fault_unseen(tmp_path):
    times = {"a": flat(seed=1), "b": 1.1 * flat(seed=2)}
    times["b"][:, :8] = np.nan
    times["b"][0] *= 3
    (one,) = robustcmp.history(each_night(tmp_path, times)).regressions
    assert (one.axes["N"], one.machine, one.change) == (0, "b", pytest.approx(2, abs=0.05))


def test_machines_that_take_turns_are_red_once_for_each_event(tmp_path):
    times = flat(nights=40) * np.resize([1, 1.1, 0.95], 40)
    times[0, 22:] *= 1.3
    times[:, 26] *= 1.3
    times[1, 30:] = np.nan
    times[:, 35:] *= 1.15
    assert red(mornings(tmp_path, times, 18, "abc" * 14)) == [22, 30, 36]


def test_shards_may_move_between_machines(tmp_path):
    times = {"a": flat(), "b": flat(seed=1)}
    for night in range(16):
        times["a"][night % 2 :: 2, night] = times["b"][1 - night % 2 :: 2, night] = np.nan
    assert robustcmp.history(each_night(tmp_path, times)).regressions == ()


def test_a_state_that_a_new_gpu_model_lacks_is_missing(tmp_path):
    times = flat()
    times[3, 10:] = np.nan
    store = make_store(tmp_path, times, each=lambda night: {"devices": [A100]} if night > 9 else {})
    assert opened(robustcmp.history(store)) == [(3, "missing")]


def test_tonight_is_from_the_machine_that_is_named_or_fits_best(command, tmp_path):
    store = each_night(tmp_path, {"a": flat(), "b": 1.2 * flat(seed=1)})
    tonight = write_night(tmp_path / "tonight/run.json", [1.2e-3, 1e-3, 1e-3, 1e-3])
    assert opened(robustcmp.history([store, tonight])) == [(0, "slower")]
    write_night(tonight, [1.2e-3] * 4)
    assert robustcmp.history([store, tonight]).answer == "No change found"
    assert command("history", store, tonight, "--machine", "a").out.startswith("Undecided")
    assert "only a store" in command("history", store, "--machine", "a").err


def test_tonight_is_not_from_a_machine_that_was_replaced(tmp_path):
    times = flat(states=1) * np.where(np.arange(16) < 8, 1.2, 1)
    store = make_store(tmp_path, times, "a" * 8 + "b" * 8)
    tonight = write_night(tmp_path / "tonight/run.json", [1.2e-3])
    assert opened(robustcmp.history([store, tonight])) == [(0, "slower")]


def test_cpus_are_told_apart_by_their_caches_but_not_by_a_wavering_clock(tmp_path):
    paths = []
    for night, column in enumerate(flat(nights=30).T):
        is_other = night % 3 == 0 or night > 25
        cache = {"type": "Unified", "level": 3, "size": 2 ** (25 + is_other), "num_sharing": 4}
        context = {"host_name": f"runner-{night}", "caches": [cache], "mhz_per_cpu": 3000 + night}
        rows = [
            {"name": f"BM_{n}", "iterations": 9, "real_time": time, "cpu_time": time}
            for n, time in enumerate(column * (1.3e9 if is_other else 1e9))
        ]
        paths.append(tmp_path / f"{night:02}.json")
        paths[-1].write_text(json.dumps({"context": context, "benchmarks": rows}))
    history = robustcmp.history(paths)
    assert (history.answer, history.changes, history.disturbed) == ("No change found", (), ())


def test_a_notebook_shows_the_answer_and_what_is_open(tmp_path):
    history = robustcmp.history(make_store(tmp_path, levels((1, 8), (1.2, 8))))
    headline, finding = history._repr_markdown_().strip().split("\n\n")
    assert (headline, finding.endswith("+20% (1 of 1 state), since n8")) == (history.headline, True)


def test_two_points_that_an_earlier_spike_may_explain_are_no_all_clear(tmp_path):
    times = levels((1, 10), (2, 1), (1, 2), (1.5, 3))
    answers = [one.answer for one in mornings(tmp_path, times, 14)]
    assert answers == ["Undecided", "Slower"]


def test_an_accepted_removal_does_not_accept_a_later_exception(tmp_path):
    store = make_store(tmp_path, levels((1, 8), (np.nan, 2), (np.inf, 1)))
    robustcmp.note(store, "n8", "removed", accept=True)
    assert [(one.kind, one.point) for one in robustcmp.history(store).regressions] == [
        ("broken", 10)
    ]


def test_a_machine_that_stops_recording_is_named(tmp_path):
    stopped = flat(nights=12)
    stopped[:, 7:] = np.nan
    store = each_night(tmp_path, {"first": flat(nights=12), "second": stopped})
    assert robustcmp.history(store).warnings == ("second has recorded nothing since n6",)


@pytest.mark.parametrize(
    ("jumping", "machine", "answer"),
    [(3, "old", "Slower"), (10, "old", "Undecided"), (3, "new", "Slower")],
)
def test_a_filter_leaves_the_rest_of_the_suite_as_a_witness(tmp_path, jumping, machine, answer):
    times = flat(10, nights=13)
    times[:jumping, -1] *= 1.3
    store = make_store(tmp_path, times, ["old"] * 12 + [machine])
    whole, chosen = robustcmp.history(store), robustcmp.history(store, axes="N=[0,1,2]")
    assert (whole.answer, chosen.answer, len(chosen.series)) == (answer, answer, 3)
    assert sorted(opened(chosen)) == sorted(opened(whole))


@pytest.mark.parametrize(
    ("times", "limit", "kinds"),
    [
        ([None] * 10 + [100], 5, ["slower"]),
        ([None] * 10 + [5.5] * 2, 5, []),
        ([10] * 6 + [100] * 3 + [None] * 2, 5, []),
        ([10] * 10 + [None], 5000, ["untimed"]),
    ],
)
def test_a_skip_for_being_short_bounds_the_time(tmp_path, times, limit, kinds):
    skip = f"Warmup time did not meet skip_time limit: 4.000us < {limit}.000us."
    for night, time in enumerate(times):
        path = write_night(tmp_path / "run.json", [1e-6 * (time or 1), 1e-3 + night * 1e-7])
        if time is None:
            result = json.loads(path.read_text())
            result["benchmarks"][0]["states"][0].update(is_skipped=True, skip_reason=skip)
            path.write_text(json.dumps(result))
        robustcmp.record(path, tmp_path / "store", label=f"n{night}")
    assert [one.kind for one in robustcmp.history(tmp_path / "store").regressions] == kinds


@pytest.mark.parametrize("first", [2, 4])
def test_a_step_from_a_brief_first_level_is_undecided_and_then_open(command, tmp_path, first):
    histories = mornings(tmp_path / "a", times := levels((1, first), (2, 12 - first)), first)
    assert [one.answer for one in histories] == ["Undecided"] * (9 - first) + ["Slower"] * 3
    assert red(histories) == [9]
    (one,) = robustcmp.history(store := make_store(tmp_path, times)).regressions
    assert (one.point, one.change) == (first, pytest.approx(1, abs=0.02))
    run_printed(command, one.accept)
    assert robustcmp.history(store).regressions == ()


def test_a_spike_that_falls_back_only_in_part_stays_open(tmp_path):
    (one,) = robustcmp.history(make_store(tmp_path, levels((1, 10), (3, 1), (1.3, 1)))).regressions
    assert (one.point, one.change) == (10, pytest.approx(0.3, abs=0.02))


@pytest.mark.parametrize("fault", [1.5, np.inf])
def test_a_fault_stays_open_when_its_machine_stops_recording(command, tmp_path, fault):
    times = {"a": flat(nights=22, seed=1), "b": flat(nights=22, seed=2)}
    times["a"][0, 6:] *= fault
    times["a"][:, 10:] = np.nan
    for own in times.values():
        own[1, 8:12] *= fault  # They share this one, so its fix on one machine stands for both.
    (one,) = robustcmp.history(store := each_night(tmp_path, times)).regressions
    assert (one.axes["N"], one.machine, one.is_new) == (0, "a", False)
    run_printed(command, one.accept)
    assert robustcmp.history(store).answer == "No change found"


def test_a_retired_machine_has_no_part_in_a_later_regression(command, tmp_path):
    times = {"a": 2 * flat(nights=26, seed=1), "b": flat(nights=26, seed=2)}
    times["a"][0, 5:] *= 0.7
    times["a"][:, 12:] = np.nan
    times["b"][0, 23:] *= 1.2
    (one,) = robustcmp.history(store := each_night(tmp_path, times)).regressions
    assert (one.before, one.after) == pytest.approx((1e-3, 1.2e-3), rel=0.01)
    robustcmp.note(store, "n23", "Bounds checks", accept=True, machine="b")
    assert robustcmp.history(store).regressions == ()


@pytest.mark.parametrize(
    ("stretches", "answer"),
    [
        ([(1, 8), (0.7, 2), (1, 4)], "No change found"),
        ([(1, 7), (3, 1), (1, 7), (2, 2)], "Undecided"),
    ],
    ids=["short dip", "two points after a spike"],
)
def test_the_points_of_other_machines_do_not_count_for_one(tmp_path, stretches, answer):
    own = levels(*stretches)
    others = {name: flat(nights=own.shape[1], seed=seed) for seed, name in enumerate("bc", 1)}
    assert robustcmp.history(each_night(tmp_path, {"a": own} | others)).answer == answer


@pytest.mark.parametrize("since", [9, 11])
def test_a_new_machine_does_not_excuse_the_night_before_or_after_it(tmp_path, since):
    times = flat(nights=18)
    times[:, since:] *= 1.3
    history = robustcmp.history(make_store(tmp_path, times, "a" * 10 + "b" * 8))
    assert [(one.point, one.coincidence) for one in history.regressions] == [(since, None)] * 4
