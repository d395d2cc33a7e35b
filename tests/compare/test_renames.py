"""--rename, --ignore-axis, their suggestions, and --across benchmark=a,b."""

import json
import re
import shlex

import pytest
from builders import State, samples, write_result

from robustcmp import RobustcmpError, compare


def state(benchmark="copy", time=100e-6, seed=0, **axes):
    return State(samples(time, size=50, seed=seed), axes, benchmark)


@pytest.fixture
def sides(tmp_path):
    def write(ref, cmp):
        return write_result(tmp_path / "ref.json", *ref), write_result(tmp_path / "cmp.json", *cmp)

    return write


def summary(report):
    return [(row.benchmark, dict(row.axes), round(row.change, 1)) for row in report.rows]


def test_a_renamed_benchmark_and_axis_meet_under_their_new_names(sides):
    paths = sides(
        [state("copy", N=1), state("copy", 200e-6, N=2), state("scan", N=1)],
        [state("copy_v2", 260e-6, Size=2), state("copy_v2", Size=1), state("scan", N=1)],
    )
    report = compare(*paths, rename={"copy": "copy_v2", "N": "Size"})
    expected = [("copy_v2", {"Size": 2}, 0.3), ("copy_v2", {"Size": 1}, 0), ("scan", {"N": 1}, 0)]
    assert (summary(report), report.unmatched) == (expected, ())
    assert not any("rename" in warning for warning in report.warnings)
    assert (
        summary(compare(*paths, rename=["copy=copy_v2", "N=Size"], axes="Size=2")) == expected[:1]
    )


def test_a_rename_never_puts_two_benchmarks_under_one_name(sides):
    both = [state("a"), state("b", 200e-6)]
    report = compare(*sides(both, both), rename="a=b")
    assert summary(report) == [("a", {}, 0), ("b", {}, 0)]
    assert any("the rename of 'a' to 'b' matches nothing" in text for text in report.warnings)


def test_two_names_can_be_swapped(sides):
    both = [state("a"), state("b", 200e-6)]
    report = compare(*sides(both, both), rename={"a": "b", "b": "a"})
    assert summary(report) == [("a", {}, -0.5), ("b", {}, 1)]


@pytest.mark.parametrize("rename", ["sub/old=new", "sub/old.json=new.json", "sub/old.json=new"])
def test_a_renamed_file_meets_its_new_name(tmp_path, rename):
    for side, name, time in ("ref", "sub/old.json", 100e-6), ("cmp", "new.json", 150e-6):
        write_result(tmp_path / side / name, state(time=time))
        write_result(tmp_path / side / "other.json", state(seed=len(name)))
    report = compare(tmp_path / "ref", tmp_path / "cmp", rename=rename)
    found = [(row.file, row.status) for row in report.rows]
    assert (found, report.unmatched) == ([("new.json", "SLOW"), ("other.json", "SAME")], ())
    assert not any("rename" in warning for warning in report.warnings)


@pytest.mark.parametrize(
    ("ref", "cmp", "rows"),
    [
        ([{}], [{"S": 0}], [(0, 0)]),
        ([{"S": 0}], [{}], [(0, 0)]),
        ([{"S": 7}], [{"S": 8}], [(8, 0)]),
        ([{}], [{"S": 0}, {"S": 1}], [(0, 0), (1, 1)]),
        ([{"S": 0}, {"S": 1}], [{}], [(0, 0), (1, -0.5)]),
        ([{"S": 0}, {"S": 1}], [{"S": 1}, {"S": 0}], [(1, -0.5), (0, 1)]),
    ],
)
def test_an_ignored_axis_need_not_match_and_is_still_shown(sides, ref, cmp, rows):
    paths = sides(
        *([state(time=(n + 1) * 1e-4, N=4, **axes) for n, axes in enumerate(x)] for x in (ref, cmp))
    )
    report = compare(*paths, ignore_axes="S")
    expected = [("copy", {"N": 4, "S": value}, change) for value, change in rows]
    assert (summary(report), report.unmatched) == (expected, ())
    assert summary(compare(*paths, ignore_axes="S", axes=f"S={rows[-1][0]}")) == expected[-1:]


def test_repeated_runs_may_each_have_another_value_of_an_ignored_axis(tmp_path):
    runs = [write_result(tmp_path / f"{n}.json", state(seed=n, Seed=n)) for n in range(5)]
    (row,) = compare(runs[:3], runs[3:], ignore_axes=["Seed"]).rows
    assert (row.ref.runs, row.cmp.runs) == (3, 2)


@pytest.mark.parametrize("has_other_rows", [False, True])
@pytest.mark.parametrize(
    ("ref", "cmp", "options"),
    [
        ([state("copy", N=1)], [state("copy_v2", N=1)], "--rename copy=copy_v2"),
        ([state(N=1), state(N=2)], [state(M=2), state(M=1)], "--rename N=M"),
        ([state(N=1)], [state(N=1, Stream=1)], "--ignore-axis Stream"),
        ([state(N=1, T="a"), state(N=1, T="b")], [state(N=1)], "--ignore-axis T"),
        ([state("copy", N=1)], [state("copy2", M=1)], "--rename N=M --rename copy=copy2"),
        ([state("a $(b)")], [state("c; d")], "--rename 'a $(b)=c; d'"),
        (
            [state("sort", N=1), state("scan", N=1)],
            [state("scan_v2", N=1), state("sort_v2", N=1)],
            "--rename scan=scan_v2 --rename sort=sort_v2",
        ),
    ],
)
def test_the_suggested_options_pair_every_state(command, sides, ref, cmp, options, has_other_rows):
    others = [state("steady")] * has_other_rows
    paths = sides(ref + others, cmp + others)
    status, _, err = command("compare", *paths)
    assert (status, re.findall("`(--.*)` would pair", err)) == (int(not has_other_rows), [options])
    again = command("compare", *paths, *shlex.split(options), "--format", "json")
    assert (json.loads(again.out)["unmatched"], "would pair" in again.err) == ([], False)


def test_a_renamed_file_is_suggested_among_files_that_look_alike(tmp_path):
    for side, names in ("ref", ["reduce", "sort"]), ("cmp", ["reduce_v2", "scan", "sort"]):
        for name in names:
            write_result(tmp_path / side / f"{name}.json", state("base", seed=len(names)))
    warnings = compare(tmp_path / "ref", tmp_path / "cmp").warnings
    assert "`--rename reduce=reduce_v2` would pair 1 one-sided state" in warnings


def test_nothing_is_suggested_that_would_not_pair(command, sides):
    paths = sides([state("copy", N=1), state("x")], [state("scan", N=2), state("x", seed=1)])
    assert "would pair" not in command("compare", *paths).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rename": "copy"}, "is written OLD=NEW"),
        ({"rename": "a=b=c"}, r"\[rename\] table"),
        ({"rename": "a="}, "two different names"),
        ({"rename": {"a": 1}}, "two different names"),
        ({"rename": ["a=b", "a=c"]}, "'a' is renamed twice"),
        ({"rename": 5}, "must map old names"),
        ({"ignore_axes": [1]}, "ignore_axes must be text"),
    ],
)
def test_a_bad_rename_is_refused(examples, options, cause):
    with pytest.raises(RobustcmpError, match=cause):
        compare(examples / "ref", examples / "cmp", **options)


@pytest.mark.parametrize("names", [("a", "b"), ("sort<int,8>", "sort<int,16>")])
def test_across_compares_two_benchmarks(tmp_path, names):
    states = [state(names[0], N=1), state(names[1], 150e-6, N=1), state("other", N=1)]
    report = compare(
        write_result(tmp_path / "r.json", *states), across="benchmark=" + ",".join(names)
    )
    assert (summary(report), report.unmatched) == ([(names[1], {"N": 1}, 0.5)], ())


def test_across_prefers_an_axis_named_benchmark(tmp_path):
    states = [
        State(samples(time), {"benchmark": name}) for name, time in (("a", 1e-4), ("b", 2e-4))
    ]
    report = compare(write_result(tmp_path / "r.json", *states), across="benchmark=a,b")
    assert summary(report) == [("bench", {}, 1)]


def test_across_names_a_missing_benchmark_and_suggests_axes(tmp_path):
    path = write_result(tmp_path / "r.json", state("copy", N=1), state("copy_v2", N=1, Block=8))
    with pytest.raises(RobustcmpError, match="'copy_v3'; did you mean 'copy_v2'"):
        compare(path, across="benchmark=copy,copy_v3")
    with pytest.raises(RobustcmpError, match="`--ignore-axis Block` would pair"):
        compare(path, across="benchmark=copy,copy_v2")
