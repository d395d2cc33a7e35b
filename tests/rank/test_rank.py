import json
from dataclasses import FrozenInstanceError

import numpy as np
import pandas
import pytest
from builders import H100, State, samples, write_result

import robustcmp
from robustcmp import RobustcmpError


def states(*micros, seed=0, **axes):
    """A state for each time, along the axis N. Text is the reason for a skip."""
    return [
        State(axes={**axes, "N": 10**n}, skip=time)
        if isinstance(time, str)
        else State(samples(time * 1e-6, seed=seed + n), {**axes, "N": 10**n})
        for n, time in enumerate(micros, 1)
    ]


@pytest.fixture
def results(tmp_path):
    def write(**candidates):
        return [
            write_result(tmp_path / f"{name}.json", *states(*micros, seed=10 * seed))
            for seed, (name, micros) in enumerate(candidates.items())
        ]

    return write


def names(candidates):
    return [one.name for one in candidates]


def test_candidates_come_by_their_geometric_mean_and_the_close_ones_are_tied(results):
    ranking = robustcmp.rank(results(slow=(100, 900), near=(100.1, 400), best=(200, 200)))
    assert names(ranking.candidates) == ["best", "near", "slow"]
    assert [one.tied for one in ranking.candidates] == [True, True, False]
    best, _, slow = ranking.candidates
    assert (best.change, best.time) == (0, pytest.approx(200e-6, rel=1e-3))
    assert 0 < slow.change_low < slow.change == pytest.approx(0.5, rel=1e-2)
    assert slow.change < slow.change_high
    assert ranking.headline == "Tied: 2 of 3 candidates may be the best (best and near)."
    with pytest.raises(FrozenInstanceError):
        ranking.baseline = "slow"


def test_a_weight_favours_larger_values(results):
    files = results(small=(100, 440), large=(112, 400))
    assert robustcmp.rank(files).candidates[0].name == "small"
    weighted = robustcmp.rank(files, weight="N")
    assert weighted.candidates[0].name == "large"
    assert weighted.weights == pytest.approx((1 / 3, 2 / 3))
    with pytest.raises(RobustcmpError, match="no axis to weight is named 'n'; did you mean 'N'"):
        robustcmp.rank(files, weight="n")


def test_the_first_line_names_the_state_in_which_the_winner_is_worse(results):
    ranking = robustcmp.rank(results(base=(200, 400), tuned=(100, 456)), baseline="base")
    assert ranking.beats_baseline
    assert ranking.headline == (
        "Best: tuned, of 2 candidates; it clearly beats the baseline base "
        "(-24.5%, but +14.0% at N=100)."
    )


def test_a_lead_within_the_margin_does_not_beat_the_baseline(results):
    ranking = robustcmp.rank(results(base=(1000, 4000), tuned=(985, 3940)), baseline="base")
    assert names(ranking.tied) == ["tuned"]
    assert ranking.beats_baseline is False


@pytest.mark.parametrize(
    ("micros", "reason"),
    [((1,), "incomplete"), ((1, "no room"), "incomplete"), ((1, "Unexpected error: x"), "broken")],
)
def test_a_candidate_never_wins_by_lacking_or_breaking_a_state(results, micros, reason):
    ranking = robustcmp.rank(results(whole=(100, 400), cheat=micros))
    assert names(ranking.candidates) == ["whole"]
    assert [(one.name, one.reason) for one in ranking.excluded] == [("cheat", reason)]
    assert "1 more could not be ranked" in ranking.headline
    assert "N=100" in ranking.render()


def test_a_state_that_one_candidate_adds_puts_nobody_apart(results):
    ranking = robustcmp.rank(results(a=(100, 400), b=(110, 440), c=(120, 480, 1)))
    assert names(ranking.candidates) == ["a", "b", "c"]
    assert ranking.warnings == (
        "left out 1 state that not every candidate has, such as bench N=1000",
    )


@pytest.mark.parametrize("baseline", ["Threads=64 Items=2", "Items=2,Threads=64", "64,2"])
def test_axes_name_the_candidates_and_inputs_are_runs(tmp_path, baseline):
    runs = [
        write_result(
            tmp_path / f"{run}.json",
            *states(120, 480, seed=run, Threads=64, Items=2),
            *states(100, 400, seed=run + 5, Threads=128, Items=2),
        )
        for run in range(3)
    ]
    ranking = robustcmp.rank(runs, across="Threads,Items", baseline=baseline)
    assert names(ranking.candidates) == ["Threads=128 Items=2", "Threads=64 Items=2"]
    assert (ranking.baseline, ranking.candidates[0].runs) == ("Threads=64 Items=2", 3)


def test_a_baseline_takes_its_values_in_the_order_of_the_axes(tmp_path):
    file = write_result(tmp_path / "a.json", *states(100, X=4, Y=8), *states(200, X=8, Y=4))
    assert robustcmp.rank(file, across="X,Y", baseline="8,4").baseline == "X=8 Y=4"


def test_files_name_the_candidates_and_a_slow_pass_harms_none(tmp_path):
    for run, pace in enumerate((1, 1.3, 1)):
        for seed, (name, time) in enumerate({"sum.base": 1000, "sum.fast": 950}.items()):
            own = states(time * pace, seed=10 * run + seed)
            write_result(tmp_path / f"pass-{run}/{name}.json", *own)
    ranking = robustcmp.rank(sorted(tmp_path.glob("pass-*")), across="file", baseline="base")
    assert (names(ranking.tied), ranking.beats_baseline) == (["sum.fast"], True)
    listed = robustcmp.rank(sorted(tmp_path.glob("pass-*/*.json")), across="file")
    assert [one.runs for one in listed.candidates] == [3, 3]


def test_a_pass_that_lacks_a_file_shifts_no_other_run(tmp_path):
    for run, pace in enumerate((1, 1.3, 1.6, 1)):
        for seed, (name, time) in enumerate({"a": 1000, "b": 950, "c": 1100}.items()):
            if (run, name) != (0, "b"):
                own = states(time * pace, seed=10 * run + seed)
                write_result(tmp_path / f"pass-{run}/{name}.json", *own)
    ranking = robustcmp.rank(sorted(tmp_path.glob("pass-*")), across="file")
    assert (names(ranking.tied), ranking.warnings) == (["b"], ())
    assert ranking.candidates[1].change == pytest.approx(1000 / 950 - 1, abs=0.002)


def frame(*runs):
    """Each run is its label, then a time in milliseconds for each of its candidates."""
    return pandas.concat(
        pandas.DataFrame(
            {"benchmark": "b", "run": run, "V": name, "time_ms": samples(time, size=30, seed=seed)}
        )
        for seed, (run, times) in enumerate(runs)
        for name, time in times.items()
    )


def test_what_a_process_shares_is_noise_between_candidates_of_different_processes():
    first = [(f"x{run}", {"a": t, "b": 2 * t}) for run, t in enumerate((1.0, 1.1, 0.9))]
    second = [(f"y{run}", {"c": t, "d": 2 * t}) for run, t in enumerate((1.15, 0.95, 1.05))]
    assert names(robustcmp.rank(frame(*first, *second), across="V").tied) == ["V=a", "V=c"]


def test_a_disturbed_run_is_left_out_and_unsettles_nobody():
    runs = [(run, {"a": 3 if run == 2 else 1, "b": 1.1, "c": 1.2}) for run in range(5)]
    ranking = robustcmp.rank(frame(*runs), across="V")
    assert (names(ranking.tied), ranking.tied[0].time) == (["V=a"], pytest.approx(1e-3, rel=0.01))
    assert "left out 1 run far from the other runs of the same candidate" in ranking.warnings[0]


def test_candidates_of_one_table_may_have_different_devices():
    table = frame((0, {"cub": 1, "numpy": 9}))
    table["device"] = table["V"].map({"cub": "H100", "numpy": "Xeon"})
    assert names(robustcmp.rank(table, across="V").candidates) == ["V=cub", "V=numpy"]


def test_a_state_in_which_all_throw_is_left_out(results):
    thrown = "Unexpected error: out of memory"
    ranking = robustcmp.rank(results(a=(100, thrown), b=(200, thrown), c=(300, "too large")))
    assert names(ranking.candidates) == ["a", "b", "c"]
    assert "N=100, in which no candidate has a time: out of memory" in ranking.warnings[0]


def test_a_candidate_without_any_state_is_listed_apart(results):
    ranking = robustcmp.rank(results(a=(100, "no", 1), b=(200, 2, "no"), none=(), idle=("no",)))
    assert (names(ranking.candidates), names(ranking.excluded)) == (["a", "b"], ["idle", "none"])


def test_a_candidate_with_few_samples_does_not_stop_the_ranking(results, tmp_path):
    slow = write_result(tmp_path / "slow.json", State(samples(1.0, size=2), {"N": 10}))
    ranking = robustcmp.rank([*results(a=(100,), b=(200,)), slow])
    assert (names(ranking.candidates), names(ranking.tied)) == (["a", "b", "slow"], ["a"])


def test_a_steady_candidate_beats_the_baseline_though_the_leader_is_too_noisy_to(results, tmp_path):
    noisy = write_result(tmp_path / "noisy.json", State(samples(85e-6, size=1), {"N": 10}))
    ranking = robustcmp.rank([*results(base=(100,), steady=(90,)), noisy], baseline="base")
    assert [one.beats_baseline for one in ranking.candidates] == [False, True, False]
    assert "steady clearly beats the baseline base (-10.0%)" in ranking.headline


def test_different_gpus_and_the_cpu_are_welcome(tmp_path):
    h200 = H100 | {"id": 1, "name": "NVIDIA H200", "l2_cache_size": 1}
    files = [
        write_result(tmp_path / "h100/run.json", State(samples(2e-4))),
        write_result(tmp_path / "h200/run.json", State(samples(1e-4), device=1), devices=[h200]),
        write_result(tmp_path / "cpu/run.json", State(samples(9e-3), device=None)),
    ]
    assert names(robustcmp.rank(files).candidates) == ["h200", "h100", "cpu"]


def test_data_frames_can_be_named_or_hold_the_candidates():
    frames = {
        name: pandas.DataFrame({"benchmark": "sum", "time_ms": samples(time, seed=seed)})
        for seed, (name, time) in enumerate({"numpy": 9.0, "cub": 1.0}.items())
    }
    assert names(robustcmp.rank(frames).candidates) == ["cub", "numpy"]
    table = pandas.concat([frame.assign(Impl=name) for name, frame in frames.items()])
    assert names(robustcmp.rank(table, across="Impl").tied) == ["Impl=cub"]


def test_a_damaged_file_in_a_folder_is_an_error_that_stops_no_other(results, command, tmp_path):
    results(a=(100,), b=(200,))
    (tmp_path / "c.json").write_text('{"meta":')
    status, out, err = command("rank", tmp_path, "--across", "file")
    assert (status, out.startswith("Best: a, of 2"), "c.json: is cut short" in err) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "bse"}, "no candidate is named 'bse'; did you mean 'base'"),
        ({"across": "n"}, "no axis is named 'n'; did you mean 'N'"),
        ({"benchmarks": "bnch"}, "no benchmark is named 'bnch'"),
        ({"out": "race"}, "give results to rank"),
    ],
)
def test_a_mistake_is_named(results, options, message):
    with pytest.raises(RobustcmpError, match=message):
        robustcmp.rank(results(base=(100,), other=(200,)), **options)


def test_times_without_a_spread_need_repeated_runs(tmp_path):
    def runs(name, *batches):
        return [
            write_result(tmp_path / f"{name}{run}.json", State(samples(seed=run), batch=batch))
            for run, batch in enumerate(batches)
        ]

    a, b = runs("a", 1e-4, 1.01e-4, 0.99e-4), runs("b", 2e-4, 1.99e-4, 2.01e-4)
    with pytest.raises(RobustcmpError, match="needs repeated runs"):
        robustcmp.rank([a[0], b[0]], timing="batch")
    assert names(robustcmp.rank({"a": a, "b": b}, timing="batch").tied) == ["a"]


def test_every_output_holds_the_same_ranking(results, command, tmp_path, monkeypatch):
    files = results(**{"<b>@me": (100, 400), "base": (200, 390)})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    pictures = "--html", tmp_path / "p.html", "--plot", "--plot-output", tmp_path / "p.svg"
    arguments = "rank", *files, "--baseline", "base"
    status, out, _ = command(*arguments, "--format", "json", "--github-summary", *pictures)
    ranking = robustcmp.rank(files, baseline="base")
    assert (status, out) == (0, ranking.to_json())
    assert ranking.to_pandas().to_dict("records")[0] == json.loads(out)["candidates"][0]
    assert command(*arguments).out == ranking.render()
    assert "| N=100 " in ranking.render()
    assert "best 390.0" in ranking.render()
    assert "@me" not in summary.read_text() + command(*arguments, "--format", "comment").out
    assert "&lt;b&gt;@me" in (tmp_path / "p.html").read_text()
    assert "base (baseline)" in (tmp_path / "p.svg").read_text()
    assert "clearly beats" in ranking._repr_markdown_()


def test_the_json_keeps_the_fields_of_version_1(results, request):
    stored = json.loads((request.config.rootpath / "tests/stored/ranking-v1.json").read_text())
    ranking = robustcmp.rank(results(base=(200, 400), tuned=(100, 456), x=(1,)), baseline="base")
    fresh = json.loads(ranking.to_json())
    assert stored.keys() <= fresh.keys()
    assert stored["candidates"][0].keys() <= fresh["candidates"][0].keys()
    assert np.isclose(sum(fresh["weights"]), 1)
