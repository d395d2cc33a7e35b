"""A store as a side of `compare`, and in `show`."""

import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
from nights import A100, flat, make_store, write_night
from other_formats import google_benchmark, pytest_benchmark, pytest_case, repetition, write
from repositories import commit, git

from robustcmp import RobustcmpError, compare, history, load_report, load_results, record


@pytest.fixture(autouse=True)
def outside_any_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


@pytest.fixture(scope="module")
def stepped(tmp_path_factory):
    """Fourteen nights, in which the first state gets a third faster at n6."""
    times = flat(nights=14)
    times[0, :6] *= 1.5
    folder = tmp_path_factory.mktemp("stepped")
    return make_store(folder, times, each=lambda night: {"sidecars": True})


def result(*factors, path="pr/run.json", **options):
    times = 1e-3 * np.array(factors)
    return write_night(Path(path), times, **{"sidecars": True} | options).parent


def statuses(report):
    return " ".join(row.status for row in report.rows)


def test_a_result_is_judged_against_the_present_level(stepped, command):
    report = compare(stepped, result(1.1, 1, 0.9, 1))
    assert (statuses(report), report.warnings, report.unmatched) == ("SLOW SAME FAST SAME", (), ())
    assert [row.change for row in report.rows] == pytest.approx([0.1, 0, -0.1, 0], abs=0.004)
    assert {(row.ref.runs, row.noise_source) for row in report.rows} == {(8, "measured")}
    sentence = f"The reference is {stepped} at n13, the present level."
    for kind in "markdown", "comment":
        done = command("compare", stepped, "pr", "--fail-on", "regression", "--format", kind)
        assert done.status == 3
        assert sentence in done.out.replace("\\", "")
    Path("report.json").write_text(report.to_json())
    assert load_report("report.json").store_points == (sentence,)
    assert statuses(compare("pr", stepped)) == "FAST SAME SLOW SAME"


def test_one_point_against_another(stepped, command):
    report = compare(stepped, stepped, ref_point="n13", cmp_point="c0ffee02")
    assert (statuses(report), report.warnings) == ("SLOW SAME SAME SAME", ())
    assert report.rows[0].change == pytest.approx(0.5, abs=0.01)
    assert compare(stepped, ref_point="n13", cmp_point="n2") == report
    assert command("compare", stepped, "--cmp-point", "n2", "--fail-on", "slow").status == 3
    for row in compare(stepped, ref_point="n7", cmp_point="n8").rows:
        assert set(row.ref.run_times).isdisjoint(row.cmp.run_times)
    assert statuses(compare(stepped, result(1.5, 1, 1, 1), ref_point="n3")) == "SAME SAME SAME SAME"


@pytest.mark.parametrize(
    ("sides", "options", "cause"),
    [
        ("store store", {}, "the same point of a store"),
        ("store", {}, "give a store another side"),
        ("store pr", {"ref_point": "n99"}, "has no point with the label, commit or day 'n99'"),
        ("store pr", {"cmp_point": "n1"}, "--cmp-point chooses a point of a store"),
        ("store pr", {"machine": "x"}, "no point of the machine 'x'; its points name none"),
        ("store pr", {"rule": "nvbench"}, "a store as a side"),
        ("store other", {}, "has no program like new.json"),
        ("pr pr", {"ref_point": "n1"}, "need a store as a side"),
    ],
)
def test_a_slip_is_named(stepped, sides, options, cause):
    result(1, 1, 1, 1), result(1, path="other/new.json", benchmark="other")
    with pytest.raises(RobustcmpError, match=cause):
        compare(*(stepped if side == "store" else side for side in sides.split()), **options)


def test_the_level_is_that_of_the_nearest_recorded_ancestor(tmp_path, monkeypatch):
    repository = tmp_path / "repository"
    commits = [commit(repository, str(number)) for number in range(13)]
    for night in range(0, 13, 2):
        nightly = result(*flat(2, 13)[:, night] * (1e3 if night < 6 else 2e3), path="n/run.json")
        record(nightly, "store", label=f"n{night}", commit=commits[night][:9])
    git(repository, "switch", "-c", "feature", commits[5])
    head = commit(repository, "feature")
    pr = result(1, 1.2).resolve()
    assert statuses(compare("store", pr)) == "FAST FAST"
    monkeypatch.chdir(repository)
    report = compare("../store", pr)
    assert statuses(report) == "SAME SLOW"
    assert report.store_points == (
        "The reference is ../store at n4, the nearest recorded ancestor "
        f"of the checkout's commit {head[:10]}.",
    )


def test_a_result_that_names_a_recorded_commit_needs_no_checkout():
    def google(seconds, commit):
        entries = (repetition("BM_a", 1e9 * seconds * (1 + n / 1e3)) for n in range(9))
        return write(Path("a.json"), google_benchmark(*entries, commit=commit))

    for night in range(12):
        record(google((1 if night < 6 else 2) + night / 1e3, f"c0ffee{night:02}"), "store")
    assert compare("store", google(1, "c0ffee03")).rows[0].change == pytest.approx(0, abs=0.01)
    report = compare("store", google(1, "0123456789"))
    assert report.rows[0].status == "FAST"
    assert "the present level, as git knows no recorded ancestor" in report.store_points[0]


def test_only_the_results_programs_are_required_with_the_states_that_the_point_timed(command):
    for night, times in enumerate(flat(3, 8).T * 1e3):
        shutil.rmtree("night", ignore_errors=True)
        result(*times[: 3 if night < 4 else 2], path="night/a.json")
        result(*times, path="night/b.json")
        if night < 7:
            result(*times, path="night/c.json")
        record("night", "store", label=f"n{night}")
    gate = "compare", "store", "pr", "--fail-on", "regression"
    result(1, 1, path="pr/a.json")
    result(1, path="pr/new.json")
    assert command(*gate).status == 0
    result(1, path="pr/a.json")
    assert command(*gate).status == 3
    result(1, np.inf, path="pr/a.json")
    assert compare("store", "pr").answer == "Broken"
    result(1, 1, path="pr/a.json")
    result(1, 1.2, 1, path="pr/c.json")
    report = compare("store", "pr")
    assert statuses(report) == "SAME SAME SAME SLOW SAME"
    assert report.store_points[0].endswith("programs that it lacks are taken at n6.")


def test_a_renamed_file_is_no_new_program(stepped):
    report = compare(stepped, result(2, 1, 1, 1, path="pr/new.json"))
    assert statuses(report) == "SLOW SAME SAME SAME"
    assert report.warnings == ("new.json is taken for the store's run.json",)


def test_a_single_file_meets_its_program_whatever_its_name():
    def program(name, path, *factors):
        result(*factors, path=path)
        Path(path).write_text(Path(path).read_text().replace('"bench"', f'"build/{name}"'))
        return path

    for night, (first, second) in enumerate(flat(2, 6).T * 1e3):
        files = program("min", "night/a.json", first), program("max", "night/b.json", 2 * second)
        record(files, "files", label=f"n{night}")
        record("night", "folders", label=f"n{night}")
    for store in "files", "folders":
        assert statuses(compare(store, program("max", "pr/a.json", 2))) == "SAME"
    assert statuses(compare("files", "pr")) == "SAME"


def test_renames_filters_and_policies_apply_as_to_any_results(stepped):
    pr = result(1.05, 1, 1, 1, path="pr/new.json", benchmark="total")
    Path("policy.toml").write_text('version = 1\n[[policy]]\nbenchmark = "total"\naccept = "9%"')
    rename = {"run.json": "new.json", "sum": "total"}
    report = compare(stepped, pr, rename=rename, axes="N=[0,1]", config="policy.toml")
    assert (statuses(report), report.rows[0].accepted, report.warnings) == ("SLOW SAME", True, ())


def test_a_result_that_names_no_machine_may_be_from_any(tmp_path):
    times = flat(nights=20)
    times[:3, 1::2] *= 1.3
    store = make_store(tmp_path, times, machines=["fast", "slow"] * 10)
    for factor in 1, 1.15, 1.3:
        report = compare(store, result(factor, factor, factor, 1))
        assert statuses(report) == "AMBG AMBG AMBG SAME"
        assert any("--machine gives sharper verdicts" in warning for warning in report.warnings)
    assert statuses(compare(store, result(1.7, 0.75, 1.3, 1.1))) == "SLOW FAST AMBG SLOW"
    pr = result(1.3, 1.3, 1.3, 1)
    assert statuses(compare(store, pr, machine="fast")) == "SLOW SLOW SLOW SAME"
    report = compare(store, pr, machine="slow")
    assert (statuses(report), report.warnings) == ("SAME SAME SAME SAME", ())


def test_a_result_from_a_pool_of_hosts_meets_the_level_of_its_cpu():
    rng = np.random.default_rng(0)

    def run(host, cpu, factor=1):
        level = factor * (1.3 if cpu == "EPYC" else 1)
        times = (level * rng.normal(1, 0.002) * rng.normal(1, 0.001, 20) for _ in range(3))
        cases = (pytest_case(f"test_{n}", own.tolist()) for n, own in enumerate(times))
        document = pytest_benchmark(*cases, cpu=cpu)
        document["machine_info"]["node"] = host
        return write(Path("a.json"), document)

    for night in range(24):
        record(run(f"host-{night}", "EPYC" if night % 3 else "Xeon"), "store", label=f"n{night}")
    for cpu in "EPYC", "Xeon":
        report = compare("store", run("new-host", cpu, 1.1))
        assert (statuses(report), report.warnings) == ("SLOW SLOW SLOW", ())
        assert report.rows[0].change == pytest.approx(0.1, abs=0.01)


def test_each_gpu_model_meets_its_own_points():
    for night, times in enumerate(flat(2, 6).T * 1e3):
        record(result(*2 * times, devices=[A100]), "store", label=f"n{night}", machine="old")
        record(result(*times), "store", label=f"n{night}", machine="new")
    assert statuses(compare("store", result(2, 2.4, devices=[A100]))) == "SAME SLOW"
    assert statuses(compare("store", result(1, 1.2))) == "SAME SLOW"
    shown = load_results("store").groupby("device_name")["time"].mean()
    assert shown.tolist() == pytest.approx([2e-3, 1e-3], rel=0.01)


@pytest.mark.parametrize("levels", [[1], [1.5, 1], [1.5, 1.5, 1, 1], [1] * 9 + [1.5, 1]])
def test_a_young_store_or_a_spike_hides_no_change(tmp_path, levels):
    times = flat(nights=len(levels))
    times[0] *= levels
    report = compare(make_store(tmp_path, times), result(1.25, 1, 1, 1))
    assert (report.rows[0].status, report.rows[0].confirmed) == ("SLOW", True)
    assert report.rows[0].change == pytest.approx(0.25, abs=0.02)


def test_a_rise_at_the_newest_point_alone_may_be_a_spike(tmp_path):
    times = flat(nights=14)
    times[0, -1] *= 1.5
    store = make_store(tmp_path, times)
    for factor, status in (1, "AMBG"), (1.25, "AMBG"), (1.5, "AMBG"), (2.5, "SLOW"):
        report = compare(store, result(factor, 1, 1, 1))
        assert statuses(report) == f"{status} SAME SAME SAME"
        assert report.warnings[0].startswith("1 state rose at n13")
        assert ("the store allows several levels" in report.rows[0].message) == (status == "AMBG")
    assert compare(store, result(1.5, 1, 1, 1), ref_point="n13").rows[0].status == "SAME"
    assert compare(store, ref_point="n5", cmp_point="n13").rows[0].status == "SLOW"


def test_a_rise_that_a_past_spike_may_explain_is_not_blamed_on_the_result(tmp_path):
    times = flat(nights=15)
    times[0, [10, 13, 14]] *= 2, 1.5, 1.5
    report = compare(make_store(tmp_path, times), result(1.5, 1, 1, 1))
    assert {row.axes["N"]: row.status for row in report.rows}[0] == "AMBG"


def test_the_result_tells_whether_a_rise_of_the_whole_suite_lasts(tmp_path):
    times = flat(nights=14)
    times[:, -1] *= 1.5
    store = make_store(tmp_path, times)
    report = compare(store, result(1.1, 1, 1, 1))
    assert (statuses(report), report.warnings) == ("SLOW SAME SAME SAME", ())
    assert "without that point's own times" in report.store_points[0]
    assert statuses(compare(store, result(1.7, 1.5, 1.5, 1.5))) == "SLOW SAME SAME SAME"
    assert statuses(compare(store, result(1.2, 1.2, 1.2, 3))) == "AMBG AMBG AMBG SLOW"
    assert statuses(compare(store, ref_point="n3", cmp_point="n13")) == "SLOW SLOW SLOW SLOW"


def test_a_result_that_undoes_last_nights_gain_is_slower(tmp_path):
    times = flat(nights=14)
    times[:, -1] *= 0.7
    store = make_store(tmp_path, times)
    assert statuses(compare(store, result(1, 1, 1, 1))) == "SLOW SLOW SLOW SLOW"
    assert statuses(compare(store, result(0.8, 0.7, 0.7, 0.7))) == "SLOW SAME SAME SAME"


@pytest.mark.parametrize("rows", [1, 4])
def test_a_named_point_that_alone_was_slow_gives_no_all_clear(tmp_path, rows):
    times = flat(nights=14)
    times[:rows, 7] *= 1.5
    report = compare(make_store(tmp_path, times), ref_point="n3", cmp_point="n7")
    assert sorted(statuses(report).split()) == ["AMBG"] * rows + ["SAME"] * (4 - rows)
    assert "rose at n7 alone" in report.warnings[0]


def test_the_level_on_a_replaced_machine_is_carried_over_to_the_new_one(tmp_path):
    times = flat(6, nights=16)
    times[:, 8:] *= 1.2
    times[5, 8:] *= 2
    store = make_store(tmp_path, times, machines=["old"] * 8 + ["new"] * 8)
    report = compare(store, pr := result(1.2, 1.3, 1.2, 1.2, 1.2, 2.4))
    assert (statuses(report), report.warnings) == ("SAME SLOW SAME SAME SAME SAME", ())
    assert statuses(compare(store, pr, ref_point="n3")) == "SAME SLOW SAME SAME SAME AMBG"
    report = compare(store, ref_point="n3", cmp_point="n14")
    assert statuses(report) == "SAME SAME SAME SAME SAME SLOW"
    assert report.warnings[0].startswith("1 state moved at a change of machine")
    report = compare(store, result(1, 1.1, 1, 1, 1, 1), ref_point="n3", machine="old")
    assert statuses(report) == "SAME SLOW SAME SAME SAME SAME"


@pytest.mark.parametrize("machine", ["new", None])
def test_a_much_slower_new_machine_is_not_blamed_on_an_older_branch(tmp_path, machine):
    times = flat(nights=11)
    times[:, -1] *= 1.8
    store = make_store(tmp_path, times, machines=["old"] * 10 + ["new"])
    report = compare(store, result(1.8, 1.8, 1.8, 5), ref_point="n3", machine=machine)
    assert statuses(report) == "AMBG AMBG AMBG SLOW"


def test_a_fault_on_another_machine_excuses_none_on_this_one():
    for night, times in enumerate(flat(2, 8).T * 1e3):
        record(result(*times), "store", label=f"n{night}", machine="sound")
        record(result(times[0], np.inf), "store", label=f"n{night}", machine="faulty")
    assert compare("store", result(1, np.inf), machine="sound").answer == "Broken"


@pytest.mark.parametrize(("version", "factor"), [("v1.8.4", 4), ("v1.9.1", 1)])
def test_threaded_times_of_version_1_go_on_without_a_step(version, factor):
    def threaded(nanoseconds):
        entries = (repetition("BM_a/threads:4", nanoseconds + n, threads=4) for n in range(9))
        return write(Path("a.json"), google_benchmark(*entries, library_version=version))

    store = shutil.copytree(Path(__file__).parents[1] / "stored/history-v1-threads", "store")
    assert compare(store, threaded(1e6)).rows[0].change == pytest.approx(0, abs=0.001)
    assert history(store).series[0].values[0] == pytest.approx(1e-3, rel=0.001)
    record(threaded(1e6), store)
    assert history(store).series[0].values == pytest.approx(1e-3 * factor, rel=0.001)
    assert compare(store, threaded(2e6)).rows[0].change == pytest.approx(1, abs=0.001)


def test_noise_that_one_run_does_not_show_raises_no_alarm(tmp_path):
    store = make_store(tmp_path, flat(nights=20, noise=0.05))
    pr = result(1.06, 0.94, 1.06, 1.5)
    assert statuses(compare(tmp_path / "results/19", pr)).count("AMBG") < 3
    assert statuses(compare(store, pr)) == "AMBG AMBG AMBG SLOW"


def test_memory_is_held_against_its_own_present_level(tmp_path):
    def memory(night):
        return {"memory": [1000 if night < 9 else 2000]}

    store = make_store(tmp_path, flat(1, 12), each=memory)
    for size, status in (2000, "same"), (3000, "more"):
        (metric,) = compare(store, result(1, memory=[size])).rows[0].metrics.values()
        assert (metric.ref, metric.status) == (2000, status)


@pytest.mark.parametrize("timing", ["gpu", "cpu"])
def test_a_store_of_one_run_gives_the_verdicts_of_that_run(examples, timing):
    record(examples / "ref", "store")
    direct, stored = (
        compare(ref, examples / "cmp", timing=timing) for ref in (examples / "ref", "store")
    )
    assert statuses(stored) == statuses(direct)
    for one, other in zip(stored.rows, direct.rows, strict=True):
        assert (one.change, one.error) == pytest.approx((other.change, other.error), rel=0.02)


def test_a_store_of_version_1_is_a_reference(examples):
    store = examples / "history"
    assert set(pandas.read_parquet(store)["schema_version"]) == {1}
    rows = compare(
        store, ref_point="2026-03-16", cmp_point="2026-03-17", benchmarks="transpose"
    ).rows
    (row,) = (row for row in rows if row.axes["Side"] == 8192)
    assert (row.status, row.change) == ("SLOW", pytest.approx(0.195, abs=0.01))
    assert "without samples" not in row.message


def test_a_test_that_was_recorded_by_its_short_name_meets_its_full_name():
    record(write(Path("a.json"), google_benchmark(repetition("test_x", 1e6))), "store")
    pr = write(Path("pr.json"), google_benchmark(repetition("a.py::test_x", 2e6)))
    (row,) = compare("store", pr).rows
    assert (row.benchmark, row.change) == ("a.py::test_x", pytest.approx(1))


def test_show_and_load_results_give_the_level(stepped, command):
    assert load_results(stepped)["time"].tolist() == pytest.approx([1e-3] * 4, rel=0.005)
    assert load_results(stepped, point="n2")["time"][0] == pytest.approx(1.5e-3, rel=0.005)
    done = command("show", stepped, "--point", "n2", "-a", "N=0")
    assert (done.status, done.err) == (0, "")
    assert f"The level of {stepped} at n2." in done.out.replace("\\", "")
    assert command("show", result(1), "--point", "n2").status == 1


def test_a_table_with_dates_and_commits_gives_a_point_for_each():
    rng = np.random.default_rng(0)
    table = pandas.DataFrame(
        {"benchmark": "gemm", "date": f"2026-01-{night + 1:02}", "commit": f"c0ffee{night:02}"}
        | {"run": run, "time_ms": (1 if night < 8 else 1.5) * rng.normal(1, 0.002)}
        for night in rng.permutation(14).tolist()
        for run in (0, 1)
        for _ in range(20)
    )
    table.to_csv("times.csv", index=False)
    done = record(table, "store")
    assert [point.label for point in done.points[:2]] == [
        "2026-01-01 c0ffee00",
        "2026-01-02 c0ffee01",
    ]
    assert not record(table, "store").is_new
    for source in "store", "times.csv", table:
        found = history(source)
        assert [point.label for point in found.points] == [point.label for point in done.points]
        assert [change.point for change in found.changes] == [8]
    pr = pandas.DataFrame({"benchmark": "gemm", "time_ms": rng.normal(2, 0.004, 50)})
    assert compare("store", pr).rows[0].change == pytest.approx(1 / 3, abs=0.01)
    with pytest.raises(RobustcmpError, match="14 dates or commits"):
        record(table, "store", label="one")
