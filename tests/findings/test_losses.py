"""The gate `regression` passes only if every state that the reference side timed was judged."""

import json
import shlex
from dataclasses import replace

import pytest
from builders import State, samples, write_result
from reports import saved

from robustcmp import compare, load_report

GATE = "--fail-on", "regression"
UNDER_5_US = "Warmup time did not meet skip_time limit: 4.000us < 5.000us."


def suite(folder, **programs):
    """Each program has a state of `base` for each of its sizes."""
    for name, sizes in programs.items():
        states = (State(samples(seed=n), {"N": n}, benchmark="base") for n in sizes)
        write_result(folder / f"{name}.json", *states, git_sha=folder.name)
    return folder


@pytest.fixture
def ref(tmp_path):
    return suite(tmp_path / "ref", scan=[1, 2, 3], sort=[1, 2, 3])


@pytest.mark.parametrize(
    ("programs", "finding"),
    [
        ({"scan": [1, 2, 3]}, "sort: missing (3 of 3 states)"),
        ({"scan": [1, 2, 3], "sort": [1]}, "sort, N from 2 up: missing (2 of 2 states)"),
    ],
)
def test_a_loss_trips_the_gate_until_the_printed_option_excuses_it(
    command, tmp_path, ref, programs, finding
):
    cmp = suite(tmp_path / "cmp", **programs)
    status, out, err = command("compare", ref, cmp, *GATE)
    assert (status, finding in out) == (3, True)
    options = shlex.split(err.splitlines()[-1].partition("add ")[2])
    assert options == ["--allow-missing=sort"]
    status, out, _ = command("compare", ref, cmp, *GATE, *options)
    assert (status, out.split(":")[0]) == (0, "Incomplete")
    assert command("compare", ref, cmp, *GATE, "--allow-missing=scan").status == 3
    assert command("compare", ref, cmp, *GATE, "--file", "scan").status == 0
    assert command("compare", ref, cmp, "--fail-on=confirmed-slow", "--fail-on=broken").status == 0
    assert command("compare", cmp, ref, *GATE).status == 0


@pytest.mark.parametrize(("reason", "status"), [("no memory", 0), ("Unexpected error: bad", 3)])
def test_a_skip_can_be_excused_and_an_exception_cannot(command, tmp_path, reason, status):
    ref = write_result(tmp_path / "ref.json", State(), State(benchmark="a b"))
    cmp = write_result(tmp_path / "cmp.json", State(), State(benchmark="a b", skip=reason))
    failed = command("compare", ref, cmp, *GATE)
    assert (failed.status, "--allow-missing='a b'" in failed.err) == (3, status == 0)
    path = tmp_path / "report.json"
    assert command("compare", ref, cmp, *GATE, "--allow-missing=*", "-o", path).status == status
    assert command("report", path, *GATE).status == status


def test_a_policy_or_a_rename_narrows_what_is_required(command, tmp_path, ref):
    cmp = suite(tmp_path / "cmp", scan=[1, 2, 3], order=[1, 2, 3])
    (tmp_path / "c.toml").write_text('version = 1\n[[policy]]\nfile = "sort"\nignore = true\n')
    assert command("compare", ref, cmp, *GATE).status == 3
    assert command("compare", ref, cmp, *GATE, "--rename", "sort=order").status == 0
    assert command("compare", ref, cmp, *GATE, "--config", tmp_path / "c.toml").status == 0


@pytest.fixture
def shard(tmp_path, ref):
    def save(name, label=None, **programs):
        report = replace(compare(ref, suite(tmp_path / name, **programs)), label=label)
        return saved(report, tmp_path / f"{name}.json")

    return save


def test_a_loss_that_another_shard_judged_is_none(command, shard):
    first, second = shard("a", "1", scan=[1, 2, 3], sort=[1]), shard("b", "2", sort=[2])
    assert [entry.axes for entry in load_report(first, second).unmatched] == [{"N": 3}]
    assert command("report", first, second, *GATE).status == 3
    assert command("report", first, second, shard("c", sort=[3]), *GATE).status == 0


def test_merged_shards_equal_the_whole_also_where_states_are_skipped(tmp_path):
    states = [State(benchmark="a"), State(benchmark="b"), State(benchmark="b", skip="no")]
    ref = write_result(tmp_path / "ref.json", *states)
    reports = [
        compare(ref, write_result(tmp_path / name / "cmp.json", *own))
        for name, own in (("a", states[:1]), ("b", states[1:]), ("all", states))
    ]
    merged = load_report(*(saved(one, tmp_path / f"{n}.json") for n, one in enumerate(reports[:2])))
    assert (merged.unmatched, merged.headline) == ((), reports[2].headline)


def test_shards_of_version_2_make_up_for_each_other(command, shard):
    paths = shard("a", scan=[1, 2, 3]), shard("b", sort=[1, 2, 3])
    for path in paths:
        document = json.loads(path.read_text())
        for entry in document["unmatched"]:
            del entry["axes"], entry["axis_labels"], entry["device_name"]
        path.write_text(json.dumps(document | {"version": 2}))
    assert command("report", *paths, *GATE).status == 0


def test_another_compiler_or_gpu_does_not_make_up_for_a_loss(command, shard):
    lossy = shard("a", "clang", scan=[1, 2, 3])
    whole = shard("b", "gcc", scan=[1, 2, 3], sort=[1, 2, 3])
    assert command("report", lossy, whole, *GATE).status == 3
    other = shard("c", sort=[1, 2, 3])
    other.write_text(other.read_text().replace("H100", "H200"))
    assert command("report", lossy, other, *GATE).status == 3


@pytest.mark.parametrize(
    ("time", "slower", "faster"),
    [
        (50e-6, "SLOW", "FAST"),
        (8e-6, "SLOW", "FAST"),
        (6e-6, "AMBG", "AMBG"),
        (3e-6, "AMBG", "AMBG"),
    ],
)
def test_a_skip_by_skip_time_is_a_bound(command, tmp_path, time, slower, faster):
    short = write_result(tmp_path / "short.json", State(skip=UNDER_5_US))
    long = write_result(tmp_path / "long.json", State(samples(time)))
    assert (compare(short, long).rows[0].status, compare(long, short).rows[0].status) == (
        slower,
        faster,
    )
    for display in "intervals", "simple", "explain", "legacy":
        options = *GATE, "--display", display, "--html", tmp_path / "page.html"
        status, out, _ = command("compare", short, long, *options)
        assert (status, "at least" in out) == ((3, True) if slower == "SLOW" else (0, False))
        assert command("compare", long, short, *options).status == 0
    report = compare(short, long)
    assert load_report(saved(report, tmp_path / "report.json")) == report


def test_a_limit_far_above_the_time_hides_it(command, tmp_path):
    reason = "Warmup time did not meet skip_time limit: 900.000us < 1000.000us."
    ref = write_result(tmp_path / "ref.json", State(samples(10e-6)))
    cmp = write_result(tmp_path / "cmp.json", State(skip=reason))
    assert command("compare", ref, cmp, *GATE).status == 3


def test_a_state_that_was_too_short_to_time_can_still_break(command, tmp_path):
    ref = write_result(tmp_path / "ref.json", State(skip=UNDER_5_US))
    cmp = write_result(tmp_path / "cmp.json", State(skip="Unexpected error: illegal address"))
    assert command("compare", ref, cmp, "--fail-on", "broken").status == 3
