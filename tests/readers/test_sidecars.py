"""Sidecars are found wherever a result was moved, and trusted only if its summaries agree."""

import os
import shutil

import numpy as np
import pytest
from builders import State, samples, write_result
from documents import edited, set_fields, states_of, statuses

from robustcmp import compare
from robustcmp.compare.sampling import measure
from robustcmp.readers.registry import read_result

TIMES = "nv/json/bin:"


@pytest.fixture
def ref(tmp_path):
    return write_result(tmp_path / "ref/run.json", State())


@pytest.fixture
def cmp(tmp_path):
    """Its times drift on a throttled GPU, so the verdict needs both sidecars."""
    times = samples(2e-4, seed=1) * np.linspace(0.99, 1.01, 400)
    return write_result(tmp_path / "cmp/run.json", State(times, clock=1.9e9))


def times_file(result):
    return result.with_name("run.json-bin") / "0.bin"


def measured(path):
    result = read_result(path)
    problems = []
    measurement = measure(result, result.states[0], "gpu", problems.append)
    measurement.frequency_sidecar  # noqa: B018 (read it now, before the test moves it)
    return measurement, problems


def move_folder(path):
    return path.parent.rename(path.parent.with_name("moved ü")) / path.name


def rename_alone(path):
    return path.rename(path.with_name("pr.json"))


def rename_with_folders(path):
    for suffix in "-bin", "-freqs-bin":
        path.with_name(f"run.json{suffix}").rename(path.with_name(f"pr.json{suffix}"))
    return rename_alone(path)


def rename_over_an_older_run(path):
    write_result(path.with_name("pr.json"), State(samples(5e-4), clock=1e9))
    return rename_alone(path)


def link_from_elsewhere(path):
    link = path.parent.with_name("latest.json")
    link.symlink_to(path)
    return link


@pytest.mark.parametrize(
    "move",
    [move_folder, rename_alone, rename_with_folders, rename_over_an_older_run, link_from_elsewhere],
)
@pytest.mark.parametrize("prefix", ["", "/home/ci/out/", "../../build/", "C:\\Users\\ci\\"])
def test_a_moved_result_finds_its_samples(cmp, move, prefix):
    clean, _ = measured(cmp)
    slash = "\\" if "\\" in prefix else "/"
    set_fields(cmp, TIMES, f"{prefix}run.json-bin{slash}0.bin", "filename")
    set_fields(cmp, "freqs-bin:", f"{prefix}run.json-freqs-bin{slash}0.bin", "filename")
    moved, problems = measured(move(cmp))
    assert problems == []
    assert np.array_equal(moved.times, clean.times)
    assert np.array_equal(moved.frequencies, clean.frequencies)


def test_a_recorded_path_that_still_exists_is_not_followed(ref, cmp):
    set_fields(cmp, TIMES, str(times_file(ref)), "filename")
    assert measured(cmp)[0].times_path == str(times_file(cmp))


def with_value(value):
    def damage(path):
        values = np.fromfile(path, "<f4")
        values[7] = value
        values.tofile(path)

    return damage


def replaced_by(make):
    def damage(path):
        make(path, path.rename(path.parent.parent / "elsewhere.bin"))

    return damage


def link_folder(path):
    path.parent.symlink_to(path.parent.rename(path.parent.with_name("elsewhere")))


FAULTS = {
    "missing": (os.remove, "is missing"),
    "no folder": (lambda path: shutil.rmtree(path.parent), "is missing"),
    "empty": (lambda path: os.truncate(path, 0), "is empty"),
    "cut": (lambda path: os.truncate(path, 800), "has the wrong length"),
    "cut in a value": (lambda path: os.truncate(path, 1599), "has the wrong length"),
    "longer": (lambda path: os.truncate(path, 2000), "has the wrong length"),
    "huge": (lambda path: os.truncate(path, 1 << 32), "is over the limit of 50,000,000 samples"),
    "nan": (with_value(np.nan), "holds NaN"),
    "signalling nan": (lambda path: path.write_bytes(b"\1\0\x80\x7f" * 400), "holds NaN"),
    "infinite": (with_value(np.inf), "holds NaN, infinite"),
    "negative": (with_value(-1), "holds NaN, infinite or negative"),
    "another run": (samples(1e-4).astype("<f4").tofile, "does not match the summaries"),
    "a rerun": (samples(2e-4, seed=2).astype("<f4").tofile, "does not match the summaries"),
    "link": (replaced_by(lambda path, target: path.symlink_to(target)), "is a link"),
    "linked folder": (link_folder, "is a link"),
    "fifo": (replaced_by(lambda path, _: os.mkfifo(path)), "is a link, or not a regular file"),
    "folder": (replaced_by(lambda path, _: path.mkdir()), "is a link, or not a regular file"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("kind", "suffix"), [("sample", "-bin"), ("frequency", "-freqs-bin")])
def test_a_damaged_sidecar_warns_and_a_clear_change_is_still_called(ref, cmp, kind, suffix, fault):
    damage, cause = FAULTS[fault]
    damage(cmp.with_name(f"run.json{suffix}") / "0.bin")
    report = compare(ref, cmp)
    (row,), (warning,) = report.rows, report.warnings
    assert warning.startswith(f"{cmp}: {kind} sidecar {cause}")
    assert (row.status, row.change) == ("SLOW", pytest.approx(1, abs=0.01))
    assert ("without samples" in row.message) == (kind == "sample")


@pytest.mark.parametrize("fault", ["missing", "cut", "nan", "another run"])
def test_the_nvbench_rule_also_falls_back_to_the_summaries(ref, cmp, fault):
    FAULTS[fault][0](times_file(cmp))
    report = compare(ref, cmp, rule="nvbench")
    assert (statuses(report), len(report.warnings)) == (["SLOW"], 1)


@pytest.mark.parametrize(
    "name",
    [
        "../outside/0.bin",
        "../outside-bin/0.bin",
        "run.json-bin/../../outside/0.bin",
        "run.json-bin/..",
        "0.bin",
        "{root}/outside-bin/0.bin",
        "notes/0.bin",
        "run.json-bin/key.pem",
        "a\0-bin/0.bin",
        "x" * 300 + "-bin/0.bin",
    ],
)
def test_nothing_is_read_but_bin_files_in_sidecar_folders_beside_the_result(tmp_path, cmp, name):
    content = times_file(cmp).read_bytes()
    times_file(cmp).unlink()
    baits = "outside/0.bin outside-bin/0.bin cmp/0.bin cmp/notes/0.bin cmp/run.json-bin/key.pem"
    for bait in baits.split():
        (tmp_path / bait).parent.mkdir(exist_ok=True)
        (tmp_path / bait).write_bytes(content)
    set_fields(cmp, TIMES, name.format(root=tmp_path), "filename")
    measurement, problems = measured(cmp)
    assert measurement.times is None
    assert len(problems) == 1


@pytest.mark.parametrize("size", ["399", "0", "-1", "many", str(10**18), str(10**30), None])
def test_a_wrong_recorded_size_is_a_warning(ref, cmp, size):
    set_fields(cmp, TIMES, size, "size")
    report = compare(ref, cmp)
    assert (statuses(report), len(report.warnings)) == (["SLOW"], 1)


@pytest.mark.parametrize("position", [-2, -1])
def test_a_sidecar_that_nvbench_failed_to_write_is_a_warning(ref, cmp, position):
    with edited(cmp) as document:
        del states_of(document)[0]["summaries"][position]["data"]
    (warning,) = compare(ref, cmp).warnings
    assert "NVBench fails to write it" in warning


def test_a_single_run_has_an_empty_frequency_sidecar_by_design(tmp_path):
    path = write_result(tmp_path / "run.json", State(samples(size=1)))
    os.truncate(tmp_path / "run.json-freqs-bin/0.bin", 0)
    set_fields(path, "freqs-bin:", "0", "size")
    assert measured(path)[1] == []


def test_many_damaged_sidecars_are_one_warning_and_only_needed_ones_are_read(tmp_path):
    path = write_result(tmp_path / "run.json", *(State(axes={"N": n}) for n in range(4)))
    reruns = (State(samples(seed=1), {"N": n}) for n in range(4))
    intact = write_result(tmp_path / "intact.json", *reruns)
    for number in 1, 2, 3:
        (tmp_path / f"run.json-bin/{number}.bin").unlink()
    (warning,) = compare(intact, path).warnings
    assert warning.endswith("(bench Device=0 N=1, and 2 more states)")
    assert compare(intact, path, axes="N=0").warnings == ()
    assert compare(intact, path, timing="cpu").warnings == ()


def test_a_comparison_says_once_that_no_samples_were_recorded(tmp_path):
    for seed, name in enumerate(["ref/a.json", "ref/b.json", "cmp/a.json", "cmp/b.json"]):
        states = State(samples(seed=seed), batch=1e-4), State(axes={"N": 1})
        write_result(tmp_path / name, *states, sidecars=False)
    (warning,) = compare(tmp_path / "ref", tmp_path / "cmp").warnings
    assert "--jsonbin" in warning
    assert compare(tmp_path / "ref", tmp_path / "cmp", timing="batch").warnings == ()
