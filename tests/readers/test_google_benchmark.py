"""Google Benchmark's results, as the real library writes them and as old versions did."""

import json
import subprocess
import sys

import pytest
from other_formats import google_benchmark, repetition, write

from robustcmp import RobustcmpError, compare, load_results
from robustcmp.model.keys import StateKey
from robustcmp.readers.drivers import driver_of
from robustcmp.readers.registry import read_result

PROGRAM = """
import google_benchmark as benchmark

@benchmark.register(name="BM_sum<a(b)>")
@benchmark.option.arg(8)
@benchmark.option.arg(64)
@benchmark.option.complexity(benchmark.oN)
@benchmark.option.unit(benchmark.kMicrosecond)
def add(state):
    while state:
        sum(range(state.range(0)))
    state.complexity_n = state.range(0)
    state.items_processed = state.iterations * state.range(0)
    state.counters["peak_memory_usage"] = 4096
    state.counters["Recall"] = 0.5

@benchmark.register
@benchmark.option.use_manual_time()
@benchmark.option.iterations(3)
@benchmark.option.unit(benchmark.kMillisecond)
def manual(state):
    while state:
        state.set_iteration_time(0.25)

@benchmark.register
def failing(state):
    state.skip_with_error("out of memory")

benchmark.main()
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    script = tmp_path_factory.mktemp("google") / "bench.py"
    script.write_text(PROGRAM)
    return [sys.executable, str(script), "--benchmark_min_time=0.001s"]


def record(command, path):
    subprocess.run(driver_of(command).with_result(command, path), check=True, capture_output=True)
    return path


def entry(path, name):
    return next(one for one in json.loads(path.read_text())["benchmarks"] if one["name"] == name)


@pytest.mark.parametrize("aggregates_only", ["false", "true"])
def test_real_repetitions_agree_with_the_aggregates(program, tmp_path, aggregates_only):
    flags = ["--benchmark_repetitions=6", f"--benchmark_report_aggregates_only={aggregates_only}"]
    path = record([*program, *flags], tmp_path / "run.json")
    mean, stdev = (entry(path, f"BM_sum<a(b)>/64_{name}") for name in ("mean", "stddev"))
    table = load_results(path)
    assert list(table.benchmark) == ["BM_sum<a(b)>", "BM_sum<a(b)>", "manual", "failing"]
    row = table[table.arg0 == 64].iloc[0]
    assert (row.runs, row.samples, row.peak_memory_usage, row.Recall) == (1, 6, 4096, 0.5)
    assert row["mean"] == pytest.approx(mean["real_time"] * 1e-6)
    by_processor = load_results(path, timing="cpu", axes="arg0=64")
    assert by_processor["mean"][0] == pytest.approx(mean["cpu_time"] * 1e-6)
    state = next(state for state in read_result(path).states if state.name == "arg0=64")
    assert state.cpu.stdev == pytest.approx(stdev["real_time"] * 1e-6)


def test_a_real_default_run_has_manual_times_work_and_errors(program, tmp_path):
    result = read_result(record(program, tmp_path / "run.json"))
    states = {state.title: state for state in result.states}
    assert states["manual manual_time"].cpu.mean == pytest.approx(0.25)
    assert states["BM_sum<a(b)> arg0=8"].elements == pytest.approx(8)
    assert states["failing"].error == "out of memory"
    assert result.host.name and result.date.tzinfo


def test_a_real_program_runs_only_the_wanted_states(program, tmp_path):
    first = record(program, tmp_path / "first.json")
    wanted = [
        StateKey.of_state(s)
        for s in read_result(first).states
        if s.name in ("arg0=8", "manual_time")
    ]
    narrowed = driver_of(program).first_run(first).narrow(program, wanted)
    again = read_result(record(narrowed, tmp_path / "again.json"))
    assert [StateKey.of_state(state) for state in again.states] == wanted


def states(tmp_path, *entries):
    return read_result(write(tmp_path / "run.json", google_benchmark(*entries))).states


@pytest.mark.parametrize(
    ("name", "benchmark", "axes"),
    [
        ("BM_sort/1024/threads:4", "BM_sort", {"arg0": 1024, "threads": 4}),
        ("BM/n:8/-3/min_time:0.5/repeats:3/process_time/real_time", "BM", {"n": 8, "arg1": -3}),
        ("Fixture/Method/2/fast", "Fixture/Method", {"arg0": 2, "arg1": "fast"}),
        ("BM<std::map<int,int>>/ns::Case", "BM<std::map<int,int>>/ns::Case", {}),
        (
            "BM/type:int/0.5/007/n:1/n:2",
            "BM",
            {"type": "int", "arg1": 0.5, "arg2": "007", "n": 1, "n'": 2},
        ),
    ],
)
def test_arguments_become_axes(tmp_path, name, benchmark, axes):
    (state,) = states(tmp_path, repetition(name, 5))
    assert (state.benchmark, {axis.name: axis.value for axis in state.axes}) == (benchmark, axes)


def test_an_old_file_marks_aggregates_only_by_their_names(tmp_path):
    times = {"BM/1": 4, "BM/1_mean": 4, "BM/1_stddev": 9, "BM_BigO": 1, "BM_RMS": 1, "BM_mean": 7}
    old = [{"name": name, "real_time": time, "cpu_time": time} for name, time in times.items()]
    found = {state.title: state.cpu.mean for state in states(tmp_path, *old)}
    assert found == pytest.approx({"BM arg0=1": 4e-9, "BM_mean": 7e-9})


def test_a_skip_is_no_error_and_one_failed_repetition_is(tmp_path):
    skipped, failed = states(
        tmp_path,
        repetition("a", 0, skipped=True, skip_message="no GPU"),
        repetition("b", 5),
        repetition("b", 0, error_occurred=True, error_message="lost"),
    )
    assert (skipped.skip_reason, skipped.error, failed.error) == ("no GPU", None, "lost")


def test_two_benchmarks_of_one_name_stay_apart(tmp_path):
    found = states(tmp_path, *(repetition("a", 5 + n, family_index=n) for n in range(2)))
    assert [state.cpu.size for state in found] == [1, 1]


def test_an_unknown_unit_is_named(tmp_path):
    with pytest.raises(RobustcmpError, match="'a' is malformed: its time unit is 'min'"):
        states(tmp_path, repetition("a", 5, time_unit="min"))


def test_the_public_files_give_the_changes_that_their_names_state(public):
    folder = public / "other-formats/gbench"
    report = compare(folder / "test1_run1.json", folder / "test1_run2.json")
    changes = {row.benchmark: row.change for row in report.rows}
    assert not any("Complexity" in name for name in changes)
    assert changes["BM_2xSlower"] == pytest.approx(1)
    assert changes["BM_100xFaster"] == pytest.approx(-0.99)
    assert changes["BM_DifferentTimeUnit"] == pytest.approx(1e-9 - 1)


NAMED_LIKE_SETTINGS = """
import google_benchmark as benchmark

def register(name, *options):
    def body(state):
        while state:
            state.set_iteration_time(1e-3 * len(options))
    for option in options:
        body = option(body)
    benchmark.register(benchmark.option.use_manual_time()(body), name=name)

option = benchmark.option
register("solve", option.arg_name("iterations"), option.arg(2), option.arg(9), option.iterations(2))
register("lone", option.arg_name("repeats"), option.arg(7), option.iterations(2))
register("set", option.repetitions(3), option.iterations(2))
for count in range(1, 7):
    register("twin", *[option.iterations(2)] * count)
benchmark.main()
"""


def test_real_arguments_may_be_named_like_settings_and_twins_keep_their_order(tmp_path):
    (tmp_path / "bench.py").write_text(NAMED_LIKE_SETTINGS)
    shuffled = ["--benchmark_enable_random_interleaving=true", "--benchmark_repetitions=2"]
    path = record([sys.executable, str(tmp_path / "bench.py"), *shuffled], tmp_path / "run.json")
    found = read_result(path).states
    titles = sorted(StateKey.of_state(state).title for state in found[:4])
    assert titles == ["lone repeats=7", "set", "solve iterations=2", "solve iterations=9"]
    assert [round(state.cpu.mean * 1e3) for state in found[4:]] == [1, 2, 3, 4, 5, 6]


def test_an_argument_that_equals_the_count_is_known_by_its_family(tmp_path):
    entries = (repetition(f"a/iterations:{n}", 5, family_index=0) for n in (99, 100))
    assert [one.name for one in states(tmp_path, *entries)] == ["iterations=99", "iterations=100"]


# What each version writes for four threads, of which each takes 1000 ns for 100 items.
THREADED = {
    "real_time": {None: (250, 1000, 4), "1.9.0": (1000, 1000, 1), "1.9.5": (1000, 1000, 4)},
    "process_time": {None: (250, 1000, 1), "1.9.0": (1000, 4000, 0.25), "1.9.5": (1000, 4000, 1)},
    "min_time:1": {None: (250, 1000, 1), "1.9.0": (1000, 1000, 1), "1.9.5": (1000, 1000, 4)},
}


@pytest.mark.parametrize("timer", THREADED)
@pytest.mark.parametrize(
    ("version", "like"),
    [(None, None), ("v1.8.5", None), ("v1.9.0", "1.9.0"), ("v1.9.4-2-gab", "1.9.0")]
    + [(version, "1.9.5") for version in ("v1.10.0", "v0.0.0")],
)
def test_threads_read_the_same_from_every_version(tmp_path, timer, version, like):
    def result(name, version, real, cpu, rate):
        more = {"threads": 4, "cpu_time": cpu, "items_per_second": rate * 1e8}
        entry = repetition(f"a/{timer}/threads:4", real, **more)
        return write(tmp_path / name, google_benchmark(entry, library_version=version))

    old = result("old.json", version, *THREADED[timer][like])
    new = result("new.json", "v1.9.5", *THREADED[timer]["1.9.5"])
    for timing in "gpu", "cpu":
        (row,) = compare(old, new, timing=timing).rows
        assert (row.change, row.metrics["items_per_second"].change) == pytest.approx((0, 0))
    assert [read_result(path).states[0].elements for path in (old, new)] == pytest.approx([100] * 2)


@pytest.mark.parametrize("word", ["inf", "-nan"])
def test_a_bare_word_for_a_number_is_named(tmp_path, word):
    path = write(tmp_path / "run.json", google_benchmark(repetition("a", 5, ratio="WORD")))
    path.write_text(path.read_text().replace('"WORD"', word))
    with pytest.raises(RobustcmpError, match=f"holds a bare {word} at line 1.*with null"):
        read_result(path)
    path.write_text(path.read_text().replace(word, "null"))
    assert read_result(path).states[0].cpu.size == 1


def test_two_results_in_one_file_are_named(tmp_path):
    path = write(tmp_path / "run.json", google_benchmark(repetition("a", 5)))
    path.write_text(f"{path.read_text()}\n" * 2)
    with pytest.raises(RobustcmpError, match="several JSON documents, the second from line 2"):
        read_result(path)


def test_real_manual_times_are_headed_so_and_no_warning_speaks_of_sidecars(
    program, tmp_path, command
):
    flags = ["--benchmark_repetitions=2", "--benchmark_report_aggregates_only=true"]
    sides = [record([*program, *flags], tmp_path / f"{side}.json") for side in ("ref", "cmp")]
    compared = command("compare", *sides, "-b", "manual")
    assert "\n## Manual time\n" in compared.out
    assert "without their samples" in compared.err and "sidecar" not in compared.out + compared.err
    assert "\n## Manual time\n" in command("show", sides[0]).out
    assert "Manual time" not in command("compare", *sides, "--timing", "cpu").out
