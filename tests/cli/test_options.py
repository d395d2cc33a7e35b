"""What all commands do with their options."""

import pytest
from builders import State, samples, write_result

from robustcmp.cli import compare_legacy


def test_a_second_margin_gets_a_warning_and_counts_for_every_row(command, examples):
    sides = examples / "ref", examples / "cmp"
    twice = command("compare", *sides, "-b", "[rs]*", "--margin=10%", "-b", "copy", "--margin=1%")
    once = command("compare", *sides, "--margin=1%", "--margin", "1", "--fail-on=broken")
    assert twice.out == once.out
    assert "--margin is given twice with different values" in twice.err
    assert "given twice" not in once.err


@pytest.mark.parametrize(
    "words",
    [
        "report absent.json --display simple --display explain",
        "show absent.json --timing cpu --timing gpu",
        "calibrate absent.json -o a.json --output b.json",
        "run --seed 1 --seed 2",
        "bisect --margin 1% --margin 2%",
        "history absent --margin 1% --margin 2%",
        "record --label a --label b",
    ],
)
def test_every_command_warns_of_an_option_given_twice(command, words):
    assert command(*words.split()).err.count("is given twice with different values") == 1


def test_the_legacy_command_warns_too_and_suggests_no_option_that_it_lacks(tmp_path, capsys):
    paths = [str(write_result(tmp_path / f"{name}.json", State(benchmark=name))) for name in "ab"]
    assert compare_legacy([*paths, "--threshold-diff=0.1", "--threshold-diff=0.2"]) == 1
    err = capsys.readouterr().err
    assert ("given twice" in err, "--rename" in err) == (True, False)


@pytest.mark.parametrize("batch", [1e-4, None])
def test_results_with_only_batch_times_point_to_that_timing(command, tmp_path, batch):
    paths = [
        write_result(tmp_path / f"{n}.json", State(samples(size=0), batch=batch and batch * n))
        for n in (1, 2)
    ]
    status, _, err = command("compare", *paths)
    assert (status, "`--timing batch`" in err) == (1, bool(batch))
    assert command("compare", *paths, "--timing", "batch").status == (0 if batch else 1)
