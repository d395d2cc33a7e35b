"""What `robustcmp.history` finds, and what it lists apart."""

import json
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from nights import A100, flat, make_store, write_night

import robustcmp


def found_in(history):
    return [(change.axes["N"], change.kind, change.point) for change in history.changes]


def test_flat_series_show_no_change(tmp_path):
    history = robustcmp.history(make_store(tmp_path, flat()))
    assert history.headline == "No change found: 4 series over 16 points."
    assert [series.noise for series in history.series] == pytest.approx([0.003] * 4, rel=0.5)


def test_steps_that_share_a_night_are_one_finding(tmp_path):
    times = flat()
    times[2:, 9:] *= 1.25
    times[0, 5:] *= 1.01
    history = robustcmp.history(make_store(tmp_path, times))
    assert found_in(history) == [(2, "step", 9), (3, "step", 9)]
    change = history.changes[0]
    assert (change.file, change.benchmark, change.state) == ("run.json", "sum", "N=2")
    assert 0.24 < change.change_low < change.change < change.change_high < 0.265
    assert (change.before, change.after) == pytest.approx((1e-3, 1.25e-3), rel=0.01)
    assert (change.from_commit, change.to_commit, change.undone) == ("c0ffee08", "c0ffee09", False)
    (finding,) = history.findings
    assert finding.descriptions == ("sum, N from 2 up: +25% (2 of 2 states)",)
    assert finding.bisect.startswith("robustcmp bisect c0ffee08 c0ffee09 ")
    assert history.answer == "Slower"

    assert json.loads(history.to_json())["changes"][0]["change"] == change.change
    assert history.to_pandas()[["point", "label"]].values.tolist() == [[9, "n9"]] * 2
    assert history.to_pandas("values")["value"].tolist() == pytest.approx(times.ravel(), rel=0.001)
    with pytest.raises(FrozenInstanceError):
        history.changes = ()
    with pytest.raises(ValueError, match="read-only"):
        history.series[0].values[0] = 0


def test_a_reverted_slowdown_is_undone_but_a_lost_gain_is_slower(tmp_path):
    times = flat()
    times[0, 5:10] *= 1.2
    times[1, 5:10] *= 0.8
    store = make_store(tmp_path, times)
    history = robustcmp.history(store, axes="N=0")
    assert [(one.undone, one.undoes) for one in history.changes] == [(True, False), (False, True)]
    assert history.answer == "No change found"
    assert robustcmp.history(store, axes="N=1").answer == "Slower"


def test_a_creep_and_small_steps_that_add_up_are_drifts(tmp_path):
    times = flat(nights=24, noise=0.0005)
    times[0] *= 1.003 ** np.arange(24)
    times[1, 8:] *= 1.015
    times[1, 16:] *= 1.015
    history = robustcmp.history(make_store(tmp_path, times))
    assert found_in(history) == [(0, "drift", 1), (1, "drift", 8)]
    assert [one.change for one in history.changes] == pytest.approx([0.071, 0.03], abs=0.003)


def test_small_steps_that_make_up_for_a_small_dip_are_no_drift(tmp_path):
    times = flat(states=1, nights=32, noise=0.0005) * np.repeat([1, 0.983, 0.995, 1.005], 8)
    assert robustcmp.history(make_store(tmp_path, times)).changes == ()


def test_a_disturbed_night_is_named_once_and_widens_the_commits(tmp_path):
    times = flat()
    times[:, 7] *= 1.3
    times[0, 8:] *= 1.1
    history = robustcmp.history(make_store(tmp_path, times))
    (disturbed,) = history.disturbed
    assert (disturbed.point, disturbed.change) == (7, pytest.approx(0.3, abs=0.02))
    (change,) = history.changes
    assert (change.point, change.from_commit, change.to_commit) == (8, "c0ffee06", "c0ffee08")


def test_a_jump_of_everything_is_unconfirmed_and_then_a_step(tmp_path):
    times = flat()
    times[:, -2:] *= 1.3
    store = make_store(tmp_path, times)
    history = robustcmp.history(store)
    assert (found_in(history), history.disturbed) == ([(n, "step", 14) for n in range(4)], ())
    max(store.iterdir()).unlink()
    history = robustcmp.history(store)
    assert (history.answer, history.changes, history.disturbed) == ("Undecided", (), ())
    assert [jump.point for jump in history.unconfirmed] == [14] * 4


@pytest.mark.parametrize("nights", [1, 2, 3, 4])
def test_too_few_points_are_no_all_clear(tmp_path, nights):
    assert robustcmp.history(make_store(tmp_path, flat(nights=nights))).answer == "Undecided"


@pytest.mark.parametrize("since", [8, 14, 15])
def test_a_new_machine_is_no_regression(tmp_path, since):
    times = flat()
    times[:, since:] *= 1.1
    times[0, 4:] *= 1.2
    history = robustcmp.history(make_store(tmp_path, times, ["a"] * since + ["b"] * (16 - since)))
    assert (found_in(history), history.unconfirmed) == ([(0, "step", 4)], ())
    (new,) = history.setup_changes
    assert (new.point, new.kind, new.before, new.after) == (since, "machine", "a", "b")
    assert len(new.changes) == 4


def test_one_night_on_another_machine_is_not_called_disturbed(tmp_path):
    times = flat()
    times[:, 8] *= 1.1
    history = robustcmp.history(make_store(tmp_path, times, "a" * 8 + "b" + "a" * 7))
    assert (history.changes, history.disturbed) == ((), ())
    assert [new.point for new in history.setup_changes] == [8]


def test_a_step_smaller_than_the_offset_between_machines_is_found(tmp_path):
    times = flat(nights=20)
    times[:, 1::2] *= 1.15
    times[0, 11:] *= 1.05
    history = robustcmp.history(make_store(tmp_path, times, "ab" * 10))
    assert (found_in(history), history.disturbed) == ([(0, "step", 11)], ())
    assert max(series.noise for series in history.series) < 0.005


@pytest.mark.parametrize("new", ["machine", "version"])
def test_what_is_new_every_night_excuses_nothing(tmp_path, new):
    times = flat()
    times[0, 8:] *= 1.2
    machines = [f"runner-{night}" for night in range(16)] if new == "machine" else None
    store = make_store(
        tmp_path, times, machines, lambda n: {"git_sha": "a" if machines else f"{n}"}
    )
    history = robustcmp.history(store)
    assert (found_in(history), len(history.warnings)) == ([(0, "step", 8)], 1)


def test_a_new_nvbench_is_no_regression(tmp_path):
    times = flat()
    times[:, 8:] *= 1.2
    store = make_store(tmp_path, times, each=lambda night: {"git_sha": "ab"[night >= 8]})
    history = robustcmp.history(store)
    (new,) = history.setup_changes
    assert (history.changes, new.point, new.kind, len(new.changes)) == ((), 8, "version", 4)


def test_each_gpu_model_has_series_of_its_own(tmp_path):
    times = flat(nights=24)
    times[:, 1::2] *= 2
    times[0, 13::2] *= 1.2
    store = make_store(tmp_path, times, each=lambda n: {"devices": [A100]} if n % 2 else {})
    history = robustcmp.history(store)
    assert (len(history.series), history.missing) == (8, ())
    assert [(one.device, one.point, one.from_point) for one in history.changes] == [
        (A100["name"], 13, 11)
    ]
    assert [(new.point, new.kind) for new in history.setup_changes] == [(1, "device")]


def test_states_come_go_and_break(tmp_path):
    times = flat(states=7)
    times[0, :6] = times[1, 10:] = times[2, 15] = times[3, 7:9] = np.nan
    times[3, 9:] *= 1.2
    times[4, 13:] = times[5, 3] = times[6] = np.inf
    history = robustcmp.history(make_store(tmp_path, times))
    assert [(one.point, one.from_point) for one in history.changes] == [(9, 6)]
    assert {history.series[index].state for index in history.missing} == {"N=1", "N=2"}
    (broken,) = history.broken
    assert (broken.state, broken.point, broken.message) == ("N=4", 13, "out of memory")
    assert history.answer == "Broken"
    assert history.warnings == (
        "1 state threw and never had a time, such as sum N=6: out of memory",
    )


def test_a_night_without_samples_does_not_mix_kinds_of_centre(tmp_path):
    def options(night):
        return {"sidecars": night < 8, "quartiles": night < 8}

    history = robustcmp.history(make_store(tmp_path, np.full((1, 16), 1e-3), each=options))
    assert len(set(history.series[0].values)) == 1


def test_memory_is_followed_apart_from_time(tmp_path):
    def options(night):
        return {"memory": [1000, 3000 if night > 7 else 1000, 64 * (night > 9), 0]}

    history = robustcmp.history(make_store(tmp_path, flat(), each=options))
    assert found_in(history) == [(1, "step", 8), (2, "step", 10)]
    assert (history.changes[0].metric, history.answer) == ("peak_memory_usage", "More memory")
    assert history.changes[0].change == pytest.approx(2)


def test_filters_policies_and_renames(tmp_path):
    times = flat()
    times[:, 8:] *= 1.06
    store = make_store(tmp_path, times, each=lambda n: {"benchmark": "old"} if n < 8 else {})
    assert robustcmp.history(store).changes == ()
    config = tmp_path / "config.toml"
    config.write_text(
        "version = 1\n[rename]\nold = 'sum'\n"
        "[[policy]]\naxes = ['N=0']\nignore = true\n"
        "[[policy]]\naxes = ['N=1']\nmargin = 0.1\n"
        "[[policy]]\naxes = ['N=2']\naccept = 0.08\nreason = 'checks'\n"
    )
    history = robustcmp.history(store, config=config)
    assert [(one.state, one.accepted) for one in history.changes] == [("N=2", True), ("N=3", False)]
    assert (history.ignored, history.warnings) == (1, ())
    accepted = robustcmp.history(store, config=config, axes="N=2")
    assert accepted.headline.startswith("Slower: 1 series slower but accepted; ")
    assert accepted.regressions == ()
    with pytest.raises(robustcmp.RobustcmpError, match="did you mean 'sum'"):
        robustcmp.history(store, benchmarks="sun")
    with pytest.raises(robustcmp.RobustcmpError, match="several states of n0 one name"):
        robustcmp.history(store, ignore_axes="N")


def test_a_policy_accepts_its_slowdown_only_once(tmp_path):
    times = flat(states=1, nights=18)
    times[:, 6:] *= 1.06
    times[:, 12:] *= 1.06
    (tmp_path / "config.toml").write_text("version = 1\n[[policy]]\naccept = 0.08\nreason = 'x'")
    history = robustcmp.history(make_store(tmp_path, times), config=tmp_path / "config.toml")
    assert [change.accepted for change in history.changes] == [True, False]


def test_plain_files_are_points_in_the_order_given_and_a_bad_one_keeps_its_place(tmp_path):
    times = flat()
    times[1, 9:] *= 1.2
    paths = [write_night(tmp_path / f"{99 - n}.json", column) for n, column in enumerate(times.T)]
    paths[3].write_text("{")
    history = robustcmp.history(paths)
    assert (found_in(history), history.points[9].label) == ([(1, "step", 9)], "90.json")
    assert [error.startswith(str(paths[3])) for error in history.errors] == [True]


def test_noise_from_a_store_has_no_steps_drift_disturbance_or_offsets(tmp_path):
    times = flat(nights=24, noise=0.004)
    times[:, 1::2] *= 1.1
    times[:, 6] *= 1.4
    times[0, 12:] *= 1.3
    times[1] *= 1.004 ** np.arange(24)
    store = make_store(tmp_path, times, "ab" * 12)
    robustcmp.calibrate(store, tmp_path / "noise.json")
    states = json.loads((tmp_path / "noise.json").read_text())["states"]
    noises = [state["noise"] for state in states if state["timing"] == "gpu"]
    assert noises == pytest.approx([0.004] * 4, rel=0.35)
    report = robustcmp.compare(tmp_path / "results/20", tmp_path / "results/22", noise=store)
    assert {row.noise_source for row in report.rows} == {"learnt"}
