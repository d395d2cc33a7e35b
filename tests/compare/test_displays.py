import re
import sys
from dataclasses import replace

import pytest
from builders import State, samples, write_result
from reports import row

import robustcmp
from robustcmp import Report, Status
from robustcmp.compare.displays.view import DISPLAYS
from robustcmp.compat.times import with_ends, with_offsets
from robustcmp.model.rows import Side
from robustcmp.support.units import time_unit

RULES = "bootstrap", "nvbench"
# Each row's reference time, its change, and its spread.
ROWS = [
    (9e-6, 1.025, 0.05),
    (120e-6, 1, 0.001),
    (990e-6, 1.5, 0.002),
    (1.5e-3, 0.9, 0.002),
    (40e-3, 1, 0.00005),
    (2.5, 0.014, 0.002),
]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("displays")
    paths = []
    for side in 0, 1:
        states = [
            State(samples(time * factor**side, spread=spread, seed=side), {"Elements": 1 << 20 + n})
            for n, (time, factor, spread) in enumerate(ROWS)
        ]
        states += [
            State(axes={"Elements": 1 << 30}, skip="out of memory" if side else None),
            State(samples(1e-4 + side * 1e-5), {"V": "1.10"}, "copy", bytes=1 << 27),
            State(samples(size=3, seed=side), {"V": "1.20"}, "copy"),
            State(benchmark=("old", "new")[side]),
        ]
        paths.append(write_result(folder / f"{side}.json", *states))
    return paths


def table_rows(text):
    lines = [line for line in text.splitlines() if line.startswith("| ")]
    rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]
    return [cells for cells in rows if cells[-1] != "Status"]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("display", DISPLAYS)
def test_golden(command, golden, pair, tmp_path, rule, display):
    outcome = command("compare", *pair, "--rule", rule, "--display", display)
    golden(f"{rule}-{display}.md", outcome.out)
    command("compare", *pair, "--rule", rule, "--output", tmp_path / "saved.json")
    assert robustcmp.load_report(tmp_path / "saved.json").render(display) == outcome.out


def test_time_cells():
    spans = [(1.492e-3, 1.5e-3, 1.502e-3), (995.085e-6, 999.774e-6, 1001.035e-6), (None,) * 3]
    assert with_offsets(spans, time_unit) == [
        "1.500 ms [-8, +2] us",
        "999.774 [-4.689, +1.261] us",
        "n/a",
    ]
    assert with_offsets([(1.9, 2, 3.5), (None, 30, None)], time_unit) == [
        " 2.000 [-0.100, +1.500] s",
        "30.000                  s",
    ]
    assert with_ends(spans, time_unit) == [
        "[1.492 / 1.500 / 1.502] ms",
        "[0.995 / 1.000 / 1.001] ms",
        "n/a",
    ]
    assert with_ends([(1.5e-3, 1.502e-3, 1.507e-3), (None, 1e-6, None)], time_unit) == [
        "1.50[0 / 2 / 7] ms",
        "1.000 us",
    ]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("display", DISPLAYS)
def test_times_under_a_microsecond_are_in_ns_except_in_nvbench_layouts(tmp_path, rule, display):
    path = write_result(tmp_path / "run.json", State(samples(412e-9)))
    time = table_rows(robustcmp.compare(path, path, rule=rule).render(display))[0][0]
    is_ours = rule == "bootstrap" and display != "legacy"
    assert re.search(r"41\d\.\d.* ns$" if is_ours else r"0\.4.* us$", time)


def test_the_change_cell_says_whether_a_row_is_confirmed_or_accepted():
    rows = (
        row(Status.SLOW),
        row(Status.FAST, index=1, p_value=0.009),
        row(Status.SLOW, index=2, accepted=True, policy_reason="safer *loads*"),
        row(Status.SAME, index=3),
    )
    cells = table_rows(robustcmp.Report(rows=rows).render())
    assert [line[-2].partition("; ")[2] for line in cells] == [
        *("confirmed", "unconfirmed", r"accepted; safer \*loads\*", "")
    ]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("words", [["SLOW,UNKNOWN"], ["slow, ????"], ["SLOW", "--status", "????"]])
def test_a_status_hides_other_rows_and_their_headings(command, pair, rule, words):
    options = *pair, "--rule", rule, "--fail-on", "fast"
    whole, some = command("compare", *options), command("compare", *options, "--status", *words)
    assert {cells[-1] for cells in table_rows(some.out)} == {"🔴 SLOW", "🟡 ????"}
    assert (some.status, some.err) == (whole.status, whole.err)
    assert some.out.partition("# Summary")[2] == whole.out.partition("# Summary")[2]
    assert "# copy" not in command("compare", *options, "--status", "FAST").out


def test_a_mistyped_status_is_refused(command, pair):
    status, _, err = command("compare", *pair, "--status", "SLOWER")
    assert status == 2
    assert "'SLOWER' is not a list of FAST, SLOW, SAME, AMBG, UNKNOWN" in err


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("display", DISPLAYS)
def test_decimal_points_line_up(pair, rule, display):
    text = robustcmp.compare(*pair, rule=rule, benchmarks="bench").render(display)
    lines = [line.split("|") for line in text.splitlines() if "|" in line and "2^" in line]
    for column in 2, 3:
        assert len({line[column].index(".") for line in lines if "." in line[column]}) == 1


@pytest.mark.parametrize(
    ("terminal", "variable", "options", "is_coloured"),
    [
        (True, None, [], True),
        (True, "", [], True),
        (True, "1", [], False),
        (True, None, ["--no-color"], False),
        (False, None, [], False),
    ],
)
def test_colour(command, pair, monkeypatch, terminal, variable, options, is_coloured):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    if variable is not None:
        monkeypatch.setenv("NO_COLOR", variable)
    out = command("compare", *pair, *options).out
    assert ("\x1b" in out, "🔴 SLOW" in out) == (is_coloured, not is_coloured)


def test_each_status_has_its_colour_and_the_table_stays_straight(pair):
    text = robustcmp.compare(*pair, rule="nvbench", benchmarks="bench").render(color=True)
    found = {label: int(code) for code, label in re.findall(r"\x1b\[(\d+)m(....)\x1b\[39m", text)}
    assert found == {"FAST": 32, "SLOW": 31, "SAME": 34, "AMBG": 90, "????": 33}
    lines = re.sub(r"\x1b\[\d+m", "", text).splitlines()
    assert len({len(line) for line in lines if line.startswith("|")}) == 1


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("display", DISPLAYS)
def test_a_threshold_hides_rows_and_changes_no_count_or_gate(command, pair, rule, display):
    options = *pair, "--rule", rule, "--display", display, "--fail-on", "slow"
    whole, some = command("compare", *options), command("compare", *options, "--threshold-diff", 20)
    assert [cells[0] for cells in table_rows(some.out)] == ["2^22", "2^25", "2^30"]
    assert ("# copy\n" in some.out) == (rule == "nvbench")  # whose tool keeps the empty heading
    assert ("Hidden: 6 rows that changed by less than 20%." in some.out) == (rule == "bootstrap")
    assert (some.status, some.err) == (whole.status, whole.err)
    assert some.out.partition("# Summary")[2] == whole.out.partition("# Summary")[2]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("display", DISPLAYS)
def test_hostile_names_stay_text(command, tmp_path, rule, display):
    name = "a|b\n# Summary\n::error::x \x1b[31m<img src=x> [c](d) ##[e] `f`"
    states = State(axes={name: name}, benchmark=name), State(axes={"N": 1}, skip=name)
    path = write_result(tmp_path / "run.json", *states)
    out = command("compare", path, path, "--rule", rule, "--display", display).out
    lines = out.splitlines()
    assert lines.count("# Summary") == 1
    assert not re.search(r"^::|\x1b|(?<!\\)(<img|`)|]\(|##\[", out, re.MULTILINE)
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in lines if line[:1] == "|"}) == 1
    assert table_rows(out)[0][0].startswith(r"a\|b\\n# Summary")


def test_the_default_rule_names_files_and_nvbench_adds_nothing(command, tmp_path):
    for side in "ref", "cmp":
        for name in "a", "b":
            write_result(tmp_path / side / f"{name}.json", State(), State(benchmark=side))
    sides = tmp_path / "ref", tmp_path / "cmp"
    out = command("compare", *sides).out
    assert "File: b.json" in out
    assert "# On one side only" in out
    _, out, err = command("compare", *sides, "--rule", "nvbench")
    assert set(re.findall(r"^[^|\s-].*", out, re.MULTILINE)) == {
        "# bench",
        "## [0] NVIDIA H100 80GB HBM3",
        "# Summary",
    }
    assert err.count("warning: b.json: left out 1 state") == 2


@pytest.mark.parametrize("display", ["intervals", "simple", "explain"])
def test_the_limit_of_a_skip_is_not_shown_as_a_time(display):
    fast = row(Status.FAST, change=-0.9, change_low=None, change_high=None)
    report = Report(rows=(replace(fast, cmp=Side(time_bound=10e-6)),))
    (line,) = (line for line in report.render(display).splitlines() if "🟢 FAST" in line)
    assert "under 10.000 us" in line
    assert "at least 10x faster" in line
