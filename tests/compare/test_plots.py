import math
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from builders import H100, State, samples, write_result
from hypothesis import given, strategies
from matplotlib import image, pyplot
from matplotlib.figure import Figure

from robustcmp import Status, compare
from robustcmp.cli import compare_legacy
from robustcmp.compare.comparison import compare_inputs
from robustcmp.compare.plots import ALONG_BY_FILE, fill
from robustcmp.compare.plots.along import draw_sweep, sweeps
from robustcmp.compare.plots.changes import draw_changes
from robustcmp.compare.request import Request
from robustcmp.model.settings import Settings
from robustcmp.output import plots
from robustcmp.output.plots import LIGHT, Taken
from robustcmp.support.frozen import FrozenDict


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder, and no display."""
    pyplot.switch_backend("agg")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def sides(tmp_path):
    """Write both sides of these states; the compare side is 10% slower."""

    def write(*states, **options):
        slower = [replace(state, times=state.times * 1.1) for state in states]
        ref = write_result(tmp_path / "ref.json", *states, **options)
        return ref, write_result(tmp_path / "cmp.json", *slower, **options)

    return write


@pytest.fixture
def pair(sides):
    return sides(*(State(samples(n * 1e-4), {"N": n}) for n in (4, 1, 2)))


def written(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))


def texts(path):
    return [element.text for element in ElementTree.parse(path).iterfind(".//{*}text")]


def test_with_no_display_default_files_are_written_and_named(command, pair, folder):
    outcome = command("compare", *pair, "--plot", "--plot-along", "N", "--dark")
    assert (outcome.status, outcome.out) == command("compare", *pair)[:2]
    assert written(folder) == ["nvbench_compare-bench-0-N.png", "nvbench_compare.png"]
    for name in written(folder):
        assert f" to {name}\n" in outcome.err
        assert list(image.imread(name)[0, 0]) == [0, 0, 0, 1]


def test_with_a_display_windows_open_instead(command, pair, folder, monkeypatch):
    shown = []
    monkeypatch.setattr(plots, "has_windows", lambda: True)
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(len(pyplot.get_fignums())))
    assert command("compare", *pair, "--plot", "--plot-along", "N").status == 0
    assert (shown, written(folder)) == ([1, 1], [])


def test_the_backend_of_a_notebook_s_shell_stops_nothing(pair):
    subprocess.run(
        [sys.executable, "-m", "robustcmp", "compare", *pair, "--plot", "--plot-output", "a.svg"],
        env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"},
        check=True,
    )
    assert "bench · N=4" in texts("a.svg")


def test_bars_and_whiskers_are_the_rows_changes(pair):
    rows, figure = compare(*pair).rows, Figure()
    draw_changes(rows, len(rows), "99% interval", figure, LIGHT)
    [axes] = figure.axes
    margins, bars = axes.containers
    for row, margin, bar, whisker in zip(
        rows, margins, bars, axes.collections[0].get_segments(), strict=True
    ):
        drawn = margin.get_width() / 2, bar.get_width(), *whisker[:, 0]
        expected = row.margin, row.change, row.change_low, row.change_high
        assert list(map(math.expm1, drawn)) == pytest.approx(expected)
    ticks = {label.get_text(): label.get_position()[0] for label in axes.get_xticklabels()}
    assert ticks["+10%"] == pytest.approx(math.log(1.1))


def test_a_sweep_joins_the_times_in_the_order_of_the_axis(pair):
    [sweep], figure = sweeps(compare(*pair).rows, "N"), Figure()
    draw_sweep(sweep, "99% interval", figure, LIGHT)
    ref, cmp = figure.axes[0].lines
    assert list(ref.get_xdata()) == [1, 2, 4]
    assert ref.get_ydata() == pytest.approx([1e-4, 2e-4, 4e-4], rel=1e-3)
    assert cmp.get_ydata() == pytest.approx(1.1 * ref.get_ydata())


def test_thousands_of_rows_keep_the_regression_and_count_the_rest(pair):
    slow = compare(*pair).rows[0]
    same = replace(slow, status=Status.SAME)
    rows = [
        replace(
            slow if index == 2999 else same,
            axes=FrozenDict(T=index // 3, N=1 + index % 3),
            axis_labels=FrozenDict(T=str(index // 3), N=str(1 + index % 3)),
        )
        for index in range(3000)
    ]
    bars, lines = Figure(), Figure()
    draw_changes(rows, len(rows), "", bars, LIGHT)
    assert bars.get_figheight() < 32
    assert "All 3,000 rows" in bars.axes[0].get_title()
    assert bars.axes[1].get_yticklabels()[-1].get_text() == "bench · T=999 N=3"
    draw_sweep(*sweeps(rows, "N"), "", lines, LIGHT)
    legend = [text.get_text() for text in lines.axes[0].get_legend().get_texts()]
    assert legend[7:9] == ["T=999", "992 less urgent"]


def test_names_stay_text_and_choose_no_folder(command, sides, folder):
    name = r"../../a $\bad{$ <b>"
    pair = sides(State(axes={"../$N$": 1, "_T": "$x$\x1b"}, benchmark=name))
    outcome = command(
        *("compare", *pair, "--plot", "--plot-output", "new/all.svg"),
        *("--plot-along", "../$N$", "--plot-along-output", "new/{benchmark}/{axis}.svg"),
    )
    assert outcome.status == 0
    assert written(folder) == ["new/a_bad_b/N.svg", "new/all.svg"]
    assert rf"{name} · ../$N$=1 _T=$x$\x1b" in texts("new/all.svg")
    assert {name, "../$N$", r"_T=$x$\x1b"} <= set(texts("new/a_bad_b/N.svg"))


@given(
    strategies.text(max_size=300) | strategies.sampled_from(["..", "/", "C:\\x", "-" + "x" * 999])
)
def test_any_name_fills_one_part_of_a_path(name):
    folder, part, file = fill("out/{benchmark}/{axis}", name, 0, name, 0).parts
    assert (folder, file) == ("out", f"{part}.png")
    assert part[0].isalnum()
    assert len(file.encode()) < 128


def test_a_path_used_twice_is_numbered_the_same_in_every_run():
    taken = Taken()
    claimed = [taken.claim(Path(name)).name for name in ("a.png", "a-copy-1.png", "a.png", "A.png")]
    assert claimed[:2] == ["a.png", "a-copy-1.png"]
    assert len({name.lower() for name in claimed}) == 4


def test_programs_whose_benchmarks_share_a_name_are_told_apart_by_file(command, tmp_path, folder):
    for seed, side in enumerate(["ref", "cmp"]):
        for file in "cub.copy.json", "sub/sum.json":
            write_result(tmp_path / side / file, State(samples(seed=seed), {"N": 1}, "base"))
    along = "compare", tmp_path / "ref", tmp_path / "cmp", "--plot-along", "N"
    command(*along)
    assert "warning" not in command(*along, "--plot-along-output", "{file}.svg").err
    assert written(folder) == [
        "cub_copy.svg",
        "nvbench_compare-cub_copy-base-0-N.png",
        "nvbench_compare-sub_sum-base-0-N.png",
        "sub_sum.svg",
    ]
    assert "add {file}" in command(*along, "--plot-along-output", "{benchmark}.svg").err


def test_long_names_together_still_fit_a_file_name():
    name = "x" * 300
    assert len(fill(ALONG_BY_FILE, name, 0, name, 0, name).name) < 240


def test_each_pair_of_devices_has_a_plot(command, sides, folder):
    states = [State(axes={"N": 1}, device=device) for device in (0, 1)]
    pair = sides(*states, devices=(H100, H100 | {"id": 1}))
    along = "--plot-along", "N", "--plot-along-output", "{device}-{pair}.svg"
    command("compare", *pair, *along, "--reference-devices", "0,1", "--compare-devices", "1,0")
    assert written(folder) == ["0-1.svg", "1-0.svg"]


@pytest.mark.parametrize(
    ("axes", "cause"),
    [({"M": 1}, "no such axis (it has M)"), ({"N": 0}, "N=0, which"), ({"N": "I8"}, "N=I8, which")],
)
def test_a_state_off_the_axis_is_an_error_that_costs_no_plot(command, sides, folder, axes, cause):
    pair = sides(State(axes=axes, benchmark="odd"), State(axes={"N": "8"}))
    outcome = command(
        "compare", *pair, "--plot-along", "N", "--plot-along-output", "{benchmark}.svg"
    )
    assert (outcome.status, written(folder)) == (1, ["bench.svg"])
    assert f"odd has {cause}" in outcome.err
    assert "# Summary" in outcome.out


def test_hidden_rows_are_not_drawn(command, pair, folder):
    outcome = command("compare", *pair, "--plot", "--threshold-diff", "20")
    assert (outcome.status, written(folder)) == (0, [])
    assert "every row is hidden" in outcome.err


def test_skipped_states_leave_nothing_to_draw(command, sides, folder):
    pair = sides(State(axes={"N": 1}, skip="no room"))
    outcome = command("compare", *pair, "--plot", "--plot-along", "N")
    assert (outcome.status, written(folder)) == (1, [])
    assert "no plot along N" in outcome.err
    assert "nothing could be judged" in outcome.err


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--plot-output a.png", 2, "needs --plot"),
        ("--plot-along-output a.png", 2, "needs --plot-along"),
        ("--plot-along=", 2, "the name of an axis"),
        ("--plot --plot-output a.txt", 1, "ends in one of .png"),
        ("--plot --plot-output ../ref.json/a.png", 1, "cannot be written"),
        ("--plot-along N --plot-along-output ../ref.json/{axis}.png", 1, "cannot be written"),
        ("--plot-along N --plot-along-output {axis.__class__}.png", 1, "the only fields are"),
        ("--plot-along N --plot-along-output {axis:>9}.png", 1, "the only fields are"),
        ("--plot-along N --plot-along-output {}.png", 1, "the only fields are"),
        ("--plot-along N --plot-along-output {axis.png", 1, "expected '}'"),
        ("--plot-along N --plot-along-output=", 1, "it is a folder"),
    ],
)
def test_bad_options_are_refused_before_the_work(command, pair, folder, options, status, cause):
    outcome = command("compare", *pair, *options.split())
    assert (outcome.status, outcome.out, written(folder)) == (status, "", [])
    assert cause in outcome.err


def test_the_legacy_command_names_its_file_on_standard_output(pair, folder, capsys):
    assert compare_legacy([*map(str, pair), "--plot"]) == 3
    assert "Saved comparison plot to nvbench_compare.png\n" in capsys.readouterr().out
    assert written(folder) == ["nvbench_compare.png"]


def test_legacy_whiskers_exclude_zero_where_legacy_finds_a_change(examples):
    request = Request(settings=Settings(rule="legacy"))
    rows = compare_inputs([examples / "ref"], [examples / "cmp"], request).rows
    assert {Status.SAME, Status.SLOW} <= {row.status for row in rows}
    for row in rows:
        assert row.status is row.legacy_status
        assert (row.change_low <= 0 <= row.change_high) == (row.status is Status.SAME)
