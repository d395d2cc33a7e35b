import shutil

import pytest
from builders import H100, State, samples, write_result
from conftest import Outcome

from robustcmp.cli import compare_legacy


@pytest.fixture
def legacy(capsys):
    return lambda *words: Outcome(compare_legacy([*map(str, words)]), *capsys.readouterr())


@pytest.fixture
def pair(examples):
    return examples / "ref", examples / "cmp"


def test_golden(legacy, golden, pair):
    status, out, err = legacy(*pair)
    assert (status, err) == (6, "")
    golden("legacy-command.md", out)


def test_the_threshold_is_a_fraction_and_changes_no_count(legacy, pair):
    status, out, _ = outcome = legacy(pair[0], "--threshold-diff", 0.05, pair[1])
    assert (status, out.count("SLOW"), out.count("FAST"), out.count("SAME")) == (6, 4, 0, 0)
    assert legacy(*pair, "--threshold-diff", "5%") == outcome


def test_an_axis_filter_applies_to_every_benchmark(legacy, pair):
    out = legacy(*pair, "-b", "copy", "-b", "reduce_sum", "-a", "Elements{io}=2^24").out
    assert (out.count("2^24"), out.count("2^")) == (2, 2)


@pytest.mark.parametrize(("failures", "status"), [(0, 0), (255, 255), (256, 255)])
def test_the_status_stops_at_255(legacy, tmp_path, failures, status):
    ref, cmp = (
        write_result(
            tmp_path / f"{side}.json",
            *(
                State(samples(1e-4 * side ** (n < failures), size=9), {"N": n})
                for n in range(failures + 1)
            ),
            sidecars=False,
        )
        for side in (1, 2)
    )
    outcome = legacy(ref, cmp)
    assert outcome.status == status
    assert f"Failure (diff > min_noise):  {failures}\n" in outcome.out


def test_each_gpu_state_counts_once_and_sidecars_are_not_read(legacy, tmp_path):
    path = write_result(
        tmp_path / "run.json",
        State(),
        State(device=1),
        State(samples(size=2), benchmark="few"),
        State(benchmark="skipped", skip="no"),
        State(benchmark="host", device=None),
        devices=(H100, H100 | {"id": 1}),
    )
    shutil.rmtree(tmp_path / "run.json-bin")
    status, out, err = legacy(path, path)
    assert (status, out.count("SAME"), out.count("????")) == (0, 2, 1)
    assert "Total Matches: 3" in out
    assert "left out 2 states without a GPU time" in err
    assert "sidecar" not in err


def test_bad_input_is_never_success(legacy, tmp_path):
    for side in "ref", "cmp":
        path = write_result(tmp_path / side / "run.json", State())
        write_result(tmp_path / side / "cut.json", State())
    (tmp_path / "cmp/cut.json").write_text("{")
    assert legacy(tmp_path / "ref", tmp_path / "cmp").status == 1
    assert legacy(path, tmp_path / "none.json").status == 1
    status, out, _ = legacy(path)
    assert status == 1
    assert out.startswith("usage: ")


def test_a_headless_plot_is_saved_and_announced(legacy, pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    status, out, _ = legacy(*pair, "--plot", "--dark")
    assert status == 6
    assert out.endswith("Saved comparison plot to nvbench_compare.png\n")
    assert (tmp_path / "nvbench_compare.png").read_bytes().startswith(b"\x89PNG")
