"""Which file, device and state meets which."""

import shutil

import pytest
from builders import H100, State, samples, write_result
from documents import edited, set_fields, statuses

from robustcmp import RobustcmpError, compare

TWO_CARDS = (H100, {**H100, "id": 1})
A100 = {**H100, "name": "NVIDIA A100-SXM4-80GB", "sm_version": 800, "number_of_sms": 108}


def timed(microseconds, axes=None, seed=0, **options):
    return State(samples(microseconds * 1e-6, size=50, seed=seed), axes or {}, **options)


def meetings(report):
    """Each row's two times in microseconds, which tell which states met."""
    return [(round(row.ref_time * 1e6), round(row.cmp_time * 1e6)) for row in report.rows]


def unmatched(report):
    return [(one.side, one.message.removeprefix("the other side has ")) for one in report.unmatched]


@pytest.fixture
def write(tmp_path):
    return lambda name, *states, **options: write_result(tmp_path / name, *states, **options)


def test_states_meet_by_axis_values_in_the_compare_order(write):
    ref = write("a.json", timed(10, {"N": 1, "T": "x"}), timed(20, {"N": 2, "T": "x"}))
    cmp = write("b.json", timed(40, {"T": "x", "N": 2}), timed(30, {"T": "x", "N": 1}))
    assert meetings(compare(ref, cmp)) == [(20, 40), (10, 30)]


def test_floats_that_round_to_one_name_stay_apart(write):
    ref = write("a.json", timed(10, {"X": 1.000001}), timed(20, {"X": 1.000002}))
    cmp = write("b.json", timed(40, {"X": 1.000002}), timed(30, {"X": 1.000001}))
    assert meetings(compare(ref, cmp)) == [(20, 40), (10, 30)]


def test_repeated_states_meet_in_order(write):
    report = compare(
        write("a.json", *map(timed, [10, 20, 30])), write("b.json", timed(40), timed(50))
    )
    assert meetings(report) == [(10, 40), (20, 50)]
    assert [row.occurrence for row in report.rows] == [0, 1]
    assert unmatched(report) == [("ref", "fewer repeats of this state")]


def test_benchmarks_of_one_name_meet_in_order(write):
    ref = write("a.json", timed(10), timed(20, benchmark="twin"))
    cmp = write("b.json", timed(30), timed(40, benchmark="twin"))
    for path in ref, cmp:
        with edited(path) as document:
            document["benchmarks"][1]["name"] = "bench"
    assert meetings(compare(ref, cmp)) == [(10, 30), (20, 40)]


def test_what_only_one_side_has_is_listed_with_its_cause(write):
    shared = timed(10, {"N": 1})
    ref = write(
        "a.json",
        *(shared, timed(10, {"N": 2})),
        *(timed(10, benchmark="removed"), timed(10, {"N": 1}, benchmark="grown")),
    )
    cmp = write("b.json", shared, timed(10, {"N": 1, "T": "x"}, benchmark="grown"))
    report = compare(ref, cmp)
    assert len(report.rows) == 1
    assert unmatched(report) == [
        ("ref", "no such state"),
        ("ref", "no such benchmark"),
        ("ref", "other axes (T added or removed)"),
        ("cmp", "other axes (T added or removed)"),
    ]


def test_an_axis_added_everywhere_is_named_in_the_error(write):
    with pytest.raises(RobustcmpError, match=r"nothing to compare.*T added or removed"):
        compare(
            write("a.json", timed(10, {"N": 1})), write("b.json", timed(10, {"N": 1, "T": "x"}))
        )


@pytest.mark.parametrize(
    ("ref_ids", "cmp_ids", "options", "expected", "left"),
    [
        ([0], [1], {}, [(0, 1)], 0),
        ([0, 1], [0, 1], {}, [(0, 0), (1, 1)], 0),
        ([0, 1], [1, 0], {}, [(1, 1), (0, 0)], 0),
        ([0, 1], [1], {}, [(1, 1)], 1),
        ([0, 1], [0, 1], {"ref_devices": [0], "cmp_devices": [1]}, [(0, 1)], 0),
        ([0, 1], [0, 1], {"ref_devices": [0, 0], "cmp_devices": [0, 1]}, [(0, 0), (0, 1)], 0),
        ([0, 1], [0], {"ref_devices": [1]}, [(1, 0)], 0),
    ],
)
def test_devices_meet(write, ref_ids, cmp_ids, options, expected, left):
    ref = write("a.json", *(timed(10 + d, device=d) for d in ref_ids), devices=TWO_CARDS)
    cmp = write("b.json", *(timed(20 + d, device=d) for d in cmp_ids), devices=TWO_CARDS)
    report = compare(ref, cmp, **options)
    assert [(row.ref_device, row.cmp_device) for row in report.rows] == expected
    assert meetings(report) == [(10 + one, 20 + other) for one, other in expected]
    assert unmatched(report) == [("ref", "this state only on another device")] * left
    has_other_card = any(one != other for one, other in expected)
    assert ["different machines" in text for text in report.warnings] == [True] * has_other_card


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ref_devices": [0, 1], "cmp_devices": [0]}, "differ in length"),
        ({"ref_devices": [1]}, "give a list for each side"),
        ({"ref_devices": [0], "cmp_devices": [5]}, r"has no device 5 \(it has 0, 1\)"),
    ],
)
def test_device_lists_that_cannot_be_paired_are_refused(write, options, cause):
    path = write("a.json", timed(10), timed(10, device=1), devices=TWO_CARDS)
    with pytest.raises(RobustcmpError, match=cause):
        compare(path, path, **options)


@pytest.mark.parametrize(
    "other", [A100, {**H100, "name": "NVIDIA H200"}, {**H100, "number_of_sms": 114}]
)
def test_another_model_is_refused_unless_asked_for(write, other):
    ref, cmp = write("a.json", timed(10)), write("b.json", timed(20), devices=[other])
    with pytest.raises(RobustcmpError, match=r"different GPU models.*--ignore-devices"):
        compare(ref, cmp)
    for options in {"ignore_devices": True}, {"ref_devices": [0], "cmp_devices": [0]}:
        report = compare(ref, cmp, **options)
        assert statuses(report) == ["SLOW"]
        assert ["different GPU models" in warning for warning in report.warnings] == [True]


@pytest.mark.parametrize(
    "change",
    [
        {"ptx_version": 800},
        {"global_memory_size": 84_000_000_000},
        {"name": "H100 80GB HBM3"},
        {"name": "NVIDIA Graphics Device"},
    ],
)
def test_a_small_difference_between_devices_is_a_warning(write, change):
    report = compare(
        write("a.json", timed(10)), write("b.json", timed(11), devices=[H100 | change])
    )
    ((name, value),) = change.items()
    assert report.warnings[0] == f"the devices differ slightly: {name} {H100[name]} against {value}"


def test_a_device_that_was_not_used_does_not_matter(write):
    cmp = write("b.json", timed(11), devices=[H100, {**A100, "id": 1}])
    assert compare(write("a.json", timed(10), devices=TWO_CARDS), cmp).warnings == ()


def test_another_tool_revision_is_a_warning(write):
    report = compare(write("a.json", timed(10)), write("b.json", timed(11), git_sha="0f8eb2d"))
    assert ["git_sha deb95d3, 0f8eb2d" in warning for warning in report.warnings] == [True]


def test_folders_meet_by_relative_path(write, tmp_path):
    for number, name in enumerate(["B.JSON", "a.json", "cuda-bin/a.json", "deep/er/a.json"]):
        write(f"ref/{name}", timed(10 + number))
        write(f"cmp/{name}", timed(20 + number))
    write("ref/old.json", timed(10))
    write("cmp/deep/new.json", timed(10))
    report = compare(tmp_path / "ref", tmp_path / "cmp")
    assert meetings(report) == [(10, 20), (11, 21), (12, 22), (13, 23)]
    assert report.rows[-1].file == "deep/er/a.json"
    assert [one.file for one in report.unmatched] == ["deep/new.json", "old.json"]
    assert unmatched(report) == [("cmp", "no such file"), ("ref", "no such file")]


def test_other_things_in_a_folder_stop_nothing(write, tmp_path):
    for side in "ref", "cmp":
        write(f"{side}/run.json", timed(10, seed=ord(side[0])))
        (tmp_path / side / "compile_commands.json").write_text("[]")
        (tmp_path / side / "._run.json").write_bytes(b"\0\5\26\7")
        write(f"{side}/.cache/run.json", timed(10))
    (tmp_path / "ref/package.json").write_text('{"devices": ["phone"]}')
    (tmp_path / "cmp/loop").symlink_to(tmp_path)
    report = compare(tmp_path / "ref", tmp_path / "cmp")
    assert (len(report.rows), report.errors, report.unmatched) == (1, (), ())
    assert [warning.removeprefix(f"{tmp_path}/") for warning in report.warnings] == [
        "cmp/compile_commands.json: is JSON, but not an NVBench result; left out",
        "cmp/loop: is a link to a folder, which is not followed; left out",
        "ref/package.json: is JSON, but not an NVBench result; left out",
    ]


@pytest.mark.parametrize("content", ["", '{"meta": {"argv": ["be', '{"name": "other"}'])
def test_one_bad_file_fails_the_command_but_not_the_other_pairs(write, tmp_path, command, content):
    for name in "ref/a.json", "ref/b.json", "cmp/b.json":
        write(name, timed(10, seed=ord(name[0]), benchmark="survivor"))
    (tmp_path / "cmp/a.json").write_text(content)
    status, out, err = command("compare", tmp_path / "ref", tmp_path / "cmp")
    assert status == 1
    assert "survivor" in out and "Total Matches: 1" in out
    assert err.count("\n") == 1 and f"error: {tmp_path}/cmp/a.json: is " in err


def test_sides_must_be_of_one_kind_and_hold_something(write, tmp_path):
    path = write("ref/a.json", timed(10))
    (tmp_path / "empty").mkdir()
    other = write("other/b.json", timed(10)).parent
    causes = {path: "is a file", tmp_path / "empty": "no JSON files", other: "no such file"}
    for cmp, cause in causes.items():
        with pytest.raises(RobustcmpError, match=cause):
            compare(path.parent, cmp)


@pytest.mark.parametrize("deviation", ["0.01", "nan"])
def test_a_run_given_twice_counts_once(write, tmp_path, deviation):
    ref, cmp = write("ref/a.json", timed(10)), write("b.json", timed(10, seed=1))
    set_fields(ref, "stdev/relative", deviation)
    copy = shutil.copytree(ref.parent, tmp_path / "copy") / "a.json"
    report = compare([ref, ref, copy], cmp)
    assert report.rows == compare(ref, cmp).rows
    assert report.warnings[-1] == f"{copy}: is the same run as {ref}; it counts once"


def test_a_state_is_judged_from_the_runs_that_have_it(write):
    def run(seed, *values):
        return write(f"{seed}.json", *(timed(10, {"N": n}, seed) for n in values))

    report = compare([run(1, 1), run(2, 1, 2)], [run(3, 1, 2, 3), run(4, 2, 1), run(5, 1)])
    assert [(row.axes["N"], row.ref.runs, row.cmp.runs) for row in report.rows] == [
        (1, 2, 3),
        (2, 1, 2),
    ]
    assert unmatched(report) == [("cmp", "no such state")]


def test_repeated_runs_may_land_on_other_cards_but_not_other_models(write):
    runs = [write(f"{d}.json", timed(10, seed=d, device=d), devices=TWO_CARDS) for d in (0, 1)]
    cmp = write("cmp.json", timed(10, seed=2))
    assert [row.ref.runs for row in compare(runs, cmp).rows] == [2]
    with pytest.raises(RobustcmpError, match="different GPU models"):
        compare([*runs, write("a100.json", timed(10, seed=3), devices=[A100])], cmp)


@pytest.fixture
def variants(write):
    grid = [("a[0]", 4, 10), ("a[0]", 8, 20), ("b[1]", 4, 30), ("b[1]", 8, 40), ("c", 4, 50)]
    states = [timed(time, {"Impl": impl, "Elements": n}) for impl, n, time in grid]
    return write("run.json", *states, timed(10, benchmark="without the axes"))


@pytest.mark.parametrize(
    ("spec", "expected", "left"),
    [
        ("Impl=a[0],b[1]", [(10, 30), (20, 40)], 0),
        ("Impl = [b[1], a[0]]", [(30, 10), (40, 20)], 0),
        ("Impl=a[0],c", [(10, 50)], 1),
        ("Elements=2^2,8", [(10, 20), (30, 40)], 1),
        ("Elements[pow2]=2,3", [(10, 20), (30, 40)], 1),
    ],
)
def test_two_values_of_an_axis_are_the_two_sides(variants, spec, expected, left):
    report = compare(variants, across=spec)
    assert (meetings(report), len(report.unmatched)) == (expected, left)
    assert all(len(row.axes) == 1 for row in report.rows)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("Impl=c", "an axis and two values"),
        ("Impl=c,c", "an axis and two values"),
        ("Elements=4,2^2", "are the same value"),
        ("impl=c,a[0]", "did you mean 'Impl'"),
        ("Impl=c,b1", r"did you mean 'b\[1\]'"),
    ],
)
def test_a_slip_in_across_is_refused(variants, spec, cause):
    with pytest.raises(RobustcmpError, match=cause):
        compare(variants, across=spec)
