"""The long table: its columns, its refusals, and the ways in which spreadsheets save it."""

import gzip

import numpy as np
import pandas as pd
import pytest
from builders import samples
from hypothesis import given
from hypothesis import strategies as st

from robustcmp import RobustcmpError, compare, history, load_results, record
from robustcmp.readers.registry import read_runs


def timings(factor=1.0, runs=1, seed=0, **columns):
    """Two states, of which only the second is `factor` times as slow."""
    return pd.concat(
        pd.DataFrame(
            {"benchmark": "scale", "size": size, "run": run, **columns}
            | {"time_ms": samples(time, size=40, seed=seed + 7 * run + size)}
        )
        for run in range(runs)
        for size, time in ((1024, 0.5), (4096, 2.0 * factor))
    )


def states(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [state for run in read_runs(path) for state in run.states]


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
def test_a_file_gives_the_verdicts_of_its_data_frame(tmp_path, suffix):
    frames = timings(runs=3), timings(1.2, runs=3, seed=100)
    paths = [saved(frame, tmp_path / f"{n}{suffix}") for n, frame in enumerate(frames)]
    rows, expected = compare(*paths).rows, compare(*frames).rows
    assert [(row.axes, row.status, row.ref.runs) for row in rows] == [
        ({"size": 1024}, "SAME", 3),
        ({"size": 4096}, "SLOW", 3),
    ]
    assert rows[1].ref_time == pytest.approx(2e-3, rel=0.01)
    # Older versions of pandas may misread the last digit of a number in a CSV file.
    lows = [row.change_low for row in expected]
    assert [row.change_low for row in rows] == pytest.approx(lows, abs=1e-12)


def test_frames_and_files_mix_and_a_named_index_is_a_column(tmp_path):
    path = saved(timings(), tmp_path / "ref.csv")
    frames = [timings(1.2, seed=seed).set_index(["benchmark", "size"]) for seed in (100, 200)]
    report = compare(path, frames)
    assert [(row.status, row.cmp.runs) for row in report.rows] == [("SAME", 2), ("SLOW", 2)]


def test_an_axis_gives_both_sides_though_each_process_measured_one():
    one, other = timings(runs=3, impl="a"), timings(1.2, runs=3, seed=100, impl="b")
    report = compare(pd.concat([one, other.assign(run=other.run + 3)]), across="impl=a,b")
    assert [(row.status, row.cmp.runs) for row in report.rows] == [("SAME", 3), ("SLOW", 3)]
    assert not report.warnings


def test_a_folder_holds_tables_beside_other_csv_files(tmp_path):
    for side, factor, seed in ("ref", 1, 0), ("cmp", 1.2, 100):
        saved(timings(factor, seed=seed), tmp_path / side / "scale.csv")
        load_results(timings()).to_csv(tmp_path / side / "shown.csv")
        (tmp_path / side / "own.csv").write_text("Benchmark,Device,Device Name,GPU Time (sec)\n")
    report = compare(tmp_path / "ref", tmp_path / "cmp", files="scale")
    assert [(row.file, row.status) for row in report.rows][1] == ("scale.csv", "SLOW")
    assert compare(tmp_path / "ref", tmp_path / "cmp").errors == ()


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("time_s", 2),
        ("Time (ms)", 2e-3),
        ("time [µs]", 2e-6),
        ("Duration (ns)", 2e-9),
        ("ms", 2e-3),
    ],
)
def test_the_header_gives_the_unit(tmp_path, header, seconds):
    (state,) = states(tmp_path, f"benchmark,{header}\na,2\n")
    assert state.gpu.mean == pytest.approx(seconds)


def test_another_column_with_a_unit_is_an_axis(tmp_path):
    (state,) = states(tmp_path, "benchmark,delay_us,time_ms\na,5,2\n")
    assert (state.name, state.gpu.mean) == ("delay_us=5", 2e-3)


def test_the_timing_chooses_among_the_rows():
    def side(factor, seed):
        host = timings(factor, seed=seed, timing="CPU")
        return pd.concat([timings(seed=seed + 1, timing="gpu"), host])

    changes = {
        timing: compare(side(1, 0), side(2, 100), timing=timing).rows[1].change
        for timing in ("gpu", "cpu")
    }
    assert changes == pytest.approx({"gpu": 0, "cpu": 1}, abs=0.01)


def test_devices_stay_apart_in_whatever_order_and_runs():
    def side(seed, *names):
        parts = (timings(seed=seed + n, device=name).assign(run=n) for n, name in enumerate(names))
        return pd.concat(parts)

    rows = compare(side(0, "A100", "H100"), side(100, "H100", "A100")).rows
    met = [(row.ref.device_name, row.cmp.device_name, row.cmp.runs) for row in rows]
    assert met == [("H100", "H100", 1)] * 2 + [("A100", "A100", 1)] * 2
    with pytest.raises(RobustcmpError, match="different GPU models"):
        compare(side(0, "A100"), side(100, "H100"))


def test_times_on_the_host_keep_their_devices_apart(tmp_path):
    text = "benchmark,device,timing,time_s\na,cpu,,1\na,A100,cpu,2\na,H100,cpu,3\na,cuda:1,,4\n"
    found = [(state.name, state.device) for state in states(tmp_path, text)]
    assert found == [("", None), ("device=A100", None), ("device=H100", None), ("", 1)]


def test_each_date_and_commit_has_runs_of_its_own(tmp_path):
    nights = [timings(runs=2, seed=n, date=f"2026-01-0{n}", commit=f"00{n}") for n in (1, 2)]
    path = saved(pd.concat(nights), tmp_path / "nights.csv")
    found = [(run.date.day, run.commit) for run in read_runs(path)]
    assert found == [(1, "001")] * 2 + [(2, "002")] * 2
    with pytest.raises(RobustcmpError, match="give each side the rows of one commit"):
        compare(path, timings())


def test_axes_keep_their_values_and_an_empty_cell_is_no_axis(tmp_path):
    frame = pd.DataFrame(
        {"benchmark": ["a", "b", "b"], "n": [None, 8, 8], "python": [None, "3.1", "3.10"]}
        | {"shape": [[2, 3], None, None], "fused": [True, None, None], "time_s": 1}
    )
    expected = ["shape=(2, 3) fused=True", "n=8 python=3.1", "n=8 python=3.10"]
    assert list(load_results(frame).state) == expected
    assert list(load_results(saved(frame, tmp_path / "a.parquet")).state) == expected


def test_an_empty_time_is_reported_and_an_infinite_one_is_a_failure():
    cmp = timings(seed=100).reset_index(drop=True)
    cmp.loc[3, "time_ms"], cmp.loc[50, "time_ms"] = np.nan, np.inf
    report = compare(timings(), cmp)
    assert [(row.cmp.samples, row.cmp.fault) for row in report.rows] == [
        (39, None),
        (None, "threw"),
    ]
    assert "the compare DataFrame: left out 1 row without a time, from row 3 on" in report.warnings


CLEAN = "benchmark,n,x,time_us\na,1024,0.5,1234.5\na,1024,0.5,1236.25\nb c,2048,1.5,7.5\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n") + ",,,,,\n\n",
        CLEAN.replace(",", " , ").replace("benchmark", "Benchmark"),
        "sep=;\nMy timings;;;\n\n" + SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        SEMICOLONS.replace(".", ",").replace("123", "1.23"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("1024", '"1,024"'),
        CLEAN.replace("2048", "2048.0").replace("7.5", "7.5E+00"),
        CLEAN.replace("b c", "benchmark,n,x,time_us\nb c"),
        "".join(
            f"{i},{x}\n" for i, x in zip(["Unnamed: 0", 0, 1, 2], CLEAN.splitlines(), strict=True)
        ),
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_the_same(tmp_path, content):
    def facts(text):
        found = states(tmp_path, text)
        return [(one.benchmark, [axis[:2] for axis in one.axes], one.gpu) for one in found]

    assert facts(content) == facts(CLEAN)


def counted(name, values):
    return f"benchmark,{name},time_s\n" + "".join(f"a,{value},1.5\n" for value in values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("benchmark,time\na,1\n", "'time' gives no unit; rename it to `time_s`, `time_ms`"),
        ("benchmark,delay_ms,time\na,1,1\n", "'time' gives no unit"),
        ("benchmark,time (?s)\na,1\n", "gives no unit"),
        ("benchmark,time (µs)\na,1\n".encode("cp1252"), "is not in UTF-8"),
        ("benchmark,GB/s\na,1\n", "has no column of times"),
        ("benchmark,cpu_time_s,gpu_time_s\na,1,1\n", "several columns of times"),
        ("name,time_s\na,1\n", "has no column `benchmark`"),
        ("benchmark,n,n,time_s\na,1,1,1\n", "has 2 columns named 'n'"),
        ("benchmark,time_s\n", "has a header, but no rows"),
        (counted("k", range(1, 9)), "'k' only numbers the samples.*drop it"),
        (counted("index", [0, 1, 2, 0, 1, 2]), "'index' only numbers the samples"),
        (counted("tflops", np.arange(30) + 0.5), "'tflops' changes from sample to sample"),
        (counted("date", [f"2026-01-01T00:00:0{s}" for s in range(9)]), "the date changes"),
        (counted("date", ["2026-01-01", "01/02/2026"]), "line 3: the date '01/02/2026' is not"),
        (counted("run", [1, "", 2]), "line 3: the run is empty, though other rows have one"),
        (counted("timing", ["wall"]), "line 2: the timing 'wall' is not one of gpu, cpu, batch"),
        ("benchmark,time_s\n\na,1\na,2 ms\n", "line 4: the time '2 ms' is not a number"),
        ("benchmark,time_s\na,-1\n", "line 2: the time is negative"),
        ("benchmark,time_s\na,1\n,1\n", "line 3: the benchmark is empty"),
        ("benchmark;time_s\na;1.234\n", "1.234 may mean 1.234 or 1234"),
        ('benchmark,time_s\na,"1,234"\n', "1,234 may mean 1234 or 1.234"),
        ("benchmark,time_s\na,1,5\n", "more cells than its header"),
        ("benchmark,time_s\na,1\na,1,5\n", "Expected 2 fields in line 3"),
        ("benchmark,time_s\ngröße,1\n".encode("cp1252"), "is not in UTF-8"),
        ("file,benchmark,state,time\na,b,c,1\n", "is a table that robustcmp saved"),
        (b"PAR1 and no more", "is Parquet, but cut short or damaged"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, content, message):
    with pytest.raises(RobustcmpError, match=rf"table\.csv: .*{message}"):
        states(tmp_path, content)


def test_an_axis_may_count_where_each_value_has_samples(tmp_path):
    assert len(states(tmp_path, counted("iteration", [1, 2, 3, 4, 5] * 10))) == 5
    assert len(states(tmp_path, counted("size", [2**n for n in range(9)]))) == 9


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(',;\n"\0 .-e1nµ', max_size=4))
def test_any_text_spliced_in_gives_states_or_names_the_file(tmp_path_factory, start, cut, text):
    folder = tmp_path_factory.getbasetemp()
    try:
        found = states(folder, CLEAN[:start] + text + CLEAN[start + cut :])
    except RobustcmpError as error:
        assert str(error).startswith(f"{folder / 'table.csv'}: ")
    else:
        assert all(state.benchmark and (state.gpu or state.skip_reason) for state in found)


@pytest.mark.parametrize("tool", ["triton", "torch", "cupy"])
def test_the_manual_shows_the_scripts_that_were_run_and_their_tables_read(examples, tool):
    root = examples.parent
    script = (examples / f"timings/with_{tool}.py").read_text(encoding="utf-8")
    assert script in (root / "docs/timings.md").read_text(encoding="utf-8")
    assert set(load_results(pd.read_csv(root / f"evaluation/data/timings/{tool}.csv.xz")).runs) == {
        10
    }


def test_runs_of_one_mean_each_count_beside_a_run_of_many_samples():
    def side(factor, seed):
        frame = timings(factor, runs=5, seed=seed)
        return frame[(frame.run == 0) | (frame.index == 0)]

    row = compare(side(1, 0), side(2, 100)).rows[1]
    assert (row.status, len(row.ref.run_times)) == ("SLOW", 5)


def test_one_mean_a_side_shows_a_huge_change():
    ref, cmp = (frame.loc[0] for frame in (timings(), timings(10, seed=100)))
    assert [row.status for row in compare(ref, cmp).rows] == ["AMBG", "SLOW"]


@pytest.mark.parametrize("header", ["run_id", "Run #", "Run number"])
def test_another_spelling_of_run_is_no_axis(header):
    sides = (timings(runs=3, seed=seed).rename(columns={"run": header}) for seed in (0, 100))
    assert [(row.axes, row.ref.runs) for row in compare(*sides).rows] == [
        ({"size": 1024}, 3),
        ({"size": 4096}, 3),
    ]


def test_another_spelling_is_an_axis_beside_the_reserved_column(tmp_path):
    path = saved(timings(run_id="a", commit_sha="abc1234"), tmp_path / "table.csv")
    (run,) = read_runs(path)
    assert (run.commit, run.states[0].name) == ("abc1234", "size=1024 run_id=a")


@pytest.mark.parametrize(
    "content",
    [
        "benchmark,cpu_time_ns\na,20\n",
        "benchmark,Wall time (ns)\na,20\n",
        "benchmark,device,time_ns\na,cpu:0,20\n",
    ],
)
def test_a_time_that_is_said_to_be_the_hosts_is_not_judged_as_a_gpus(tmp_path, content):
    (state,) = states(tmp_path, content)
    assert (state.device, state.gpu, state.axes) == (None, None, ())
    assert state.cpu.mean == pytest.approx(20e-9)


def test_a_profilers_columns_for_each_launch_are_all_named(tmp_path):
    rows = "".join(f"{n * 9173},2048,{100 + 7 * n},scale\n" for n in range(30))
    with pytest.raises(RobustcmpError, match=r"'Start \(ns\)' changes .* drop it and 'CorrId'"):
        states(tmp_path, f"Start (ns),Duration (ns),CorrId,benchmark\n{rows}")


def test_a_sweep_of_one_mean_for_each_size_is_read(tmp_path):
    rows = "".join(f"scale,{128 * n},0.5\n" for n in range(2, 100))
    assert len(states(tmp_path, f"benchmark,N,time_ms\n{rows}")) == 98


def test_a_workbook_is_refused_with_the_way_to_save_it(tmp_path):
    (path := tmp_path / "timings.xlsx").write_bytes(b"PK\x03\x04\0\0")
    with pytest.raises(RobustcmpError, match="save it as CSV"):
        read_runs(path)


@pytest.mark.parametrize(
    ("renamed", "cause"),
    [({"time_ms": "t"}, "no column of times"), ({"benchmark": "kernel"}, "no column `benchmark`")],
)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_misnamed_table_in_a_folder_is_not_passed_over(tmp_path, renamed, cause, suffix):
    for side, seed in ("ref", 0), ("cmp", 100):
        saved(timings(seed=seed), tmp_path / side / "good.csv")
        saved(timings(seed=seed).rename(columns=renamed), tmp_path / side / f"other{suffix}")
        (tmp_path / side / "people.csv").write_text("name,age\nAda,36\n")
    (warning,) = compare(tmp_path / "ref", tmp_path / "cmp").warnings
    assert f"other{suffix}" in warning
    assert cause in warning


def test_a_table_meets_its_namesake_in_another_format(tmp_path):
    saved(timings(), tmp_path / "ref" / "scale.csv")
    saved(timings(1.5, seed=100), tmp_path / "cmp" / "scale.parquet")
    report = compare(tmp_path / "ref", tmp_path / "cmp")
    assert [row.status for row in report.rows] == ["SAME", "SLOW"]
    assert report.warnings == ()


def test_commits_of_one_day_are_recorded_in_the_order_of_their_rows(tmp_path):
    commits = ["ccccccc", "aaaaaaa", "bbbbbbb"]
    table = pd.concat(
        timings(seed=seed, date="2026-01-01", commit=commit) for seed, commit in enumerate(commits)
    )
    record(table, tmp_path / "store")
    assert [point.commit for point in history(tmp_path / "store").points] == commits


def test_a_column_that_only_tells_the_sides_apart_is_named():
    ref, cmp = timings(host="gpu-1"), timings(1.2, host="gpu-2")
    with pytest.raises(RobustcmpError, match="`--ignore-axis host` would pair 2 one-sided states"):
        compare(ref, cmp)
    assert [row.status for row in compare(ref, cmp, ignore_axes="host").rows] == ["SAME", "SLOW"]


def test_a_size_that_was_replaced_is_no_axis_to_ignore():
    report = compare(timings(), timings(seed=1).replace({"size": {4096: 8192}}))
    assert (len(report.unmatched), report.warnings) == (2, ())
