"""What a report says of its rows as a whole: its first line, its gates and its exit status."""

from dataclasses import replace

import numpy as np
import pytest
from builders import State, samples, write_result
from reports import row, saved, untimed_row

from robustcmp import Report, Status, compare, load_report
from robustcmp.findings.rows import COMPARISON_GATES
from robustcmp.findings.typical import typical_change
from robustcmp.model.reasons import Fault, Reason
from robustcmp.model.rows import Metric, Unmatched
from robustcmp.support.frozen import FrozenDict

STEADY = tuple(row(benchmark="steady", index=index) for index in range(20))


def one_sided(side, **fields):
    return Unmatched(
        side=side, file="run.json", benchmark="b", state="", device=0, message="", **fields
    )


def memory(status, change, **fields):
    metric = Metric("bytes", 1024, 1024 * (1 + change), change, status, **fields)
    return FrozenDict(peak=metric)


def with_tail(mean_change, benchmark="bench"):
    same = row(Status.AMBG, benchmark, reason=Reason.SHAPE_CHANGED, shape="a new tail")
    return replace(same, cmp=replace(same.cmp, mean=same.ref.mean * (1 + mean_change)))


def report_of(*parts):
    """Rows, one-sided states and errors, beside twenty rows that are the same."""
    unmatched = tuple(part for part in parts if isinstance(part, Unmatched))
    errors = tuple(part for part in parts if isinstance(part, str))
    rows = [part for part in parts if part not in unmatched + errors]
    return Report(rows=(*rows, *STEADY), unmatched=unmatched, errors=errors)


# In the order of their precedence: the first words, a cause, and how the line names that cause.
CAUSES = [
    ("Broken", untimed_row("a", cmp=Fault.THREW), "1 row now throws (a)"),
    ("Slower", row(Status.SLOW, "b"), "slower (worst: b, +20.0%)"),
    ("More memory", row(benchmark="c", metrics=memory("more", 2)), "with more memory"),
    ("Incomplete", "damaged.json", "1 file not compared"),
    ("Incomplete", one_sided("ref"), "1 state only on the reference side"),
    ("Incomplete", untimed_row("d", cmp=Fault.SKIPPED), "no longer timed (d)"),
    ("Incomplete", untimed_row("d2", reason=Reason.TIMER_CHANGED), "with different timers"),
    ("Faster", row(Status.FAST, "e"), "faster (best: e, -20.0%)"),
    ("Undecided", row(Status.SLOW, "f", change=0.05, p_value=0.003), "slower but unconfirmed"),
    ("Undecided", row(Status.FAST, "g", change=-0.05, p_value=0.003), "faster but unconfirmed"),
    ("Undecided", with_tail(0.05, "h"), "changed in shape (h)"),
    ("Undecided", row(Status.AMBG, "i", change=0.6), "(worst: i, +60.0%)"),
    ("Undecided", row(Status.AMBG, "i2", change=-0.7), "undecided"),
    ("Undecided", row(benchmark="j", metrics=memory("undecided", 0.1)), "undecided in memory"),
    ("No change found", one_sided("cmp"), "only on the compare side"),
    ("No change found", one_sided("ref", timed=False), "dropped that had no time"),
    ("No change found", untimed_row("k", ref=Fault.SKIPPED, cmp=Fault.SKIPPED), "not timed"),
]


@pytest.mark.parametrize("first", range(len(CAUSES)))
def test_the_first_words_are_the_first_that_apply_and_the_rest_follows(first):
    words, cause, _ = CAUSES[first]
    assert report_of(cause).answer == words
    report = report_of(*(cause for _, cause, _ in CAUSES[first:]))
    expected = "Slower and faster" if words == "Slower" else words
    assert report.headline.startswith((f"{expected}: ", f"{expected} in 20 states; "))
    assert report.render().startswith(report.headline)
    assert [text for *_, text in CAUSES[first:] if text not in report.headline] == []


@pytest.mark.parametrize(
    ("ref", "cmp", "words"),
    [
        (None, Fault.NO_SAMPLES, "Incomplete"),
        (None, Fault.UNTIMED, "Incomplete"),
        (Fault.THREW, Fault.THREW, "No change found"),
        (Fault.THREW, None, "No change found"),
        (Fault.SKIPPED, Fault.THREW, "No change found"),
    ],
)
def test_only_a_time_that_the_reference_had_can_be_lost(ref, cmp, words):
    assert report_of(untimed_row(ref=ref, cmp=cmp)).answer == words


@pytest.mark.parametrize(("noisy", "words"), [(20, "No change found"), (21, "Undecided")])
def test_no_change_needs_most_rows_to_show_a_quarter(noisy, words):
    report = report_of(*(row(Status.AMBG, index=n + 1, error=0.1) for n in range(noisy)))
    assert report.answer == words
    assert (f"25% could go unseen in {noisy} of 41 states" in report.headline) == (noisy > 20)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        # Among 21 rows, one stands out at a p-value under 0.1 / 21, if it is beyond its margin.
        (row(Status.SLOW, change=0.05, p_value=0.0047), "Undecided"),
        (row(Status.SLOW, change=0.05, p_value=0.0049), "No change found"),
        (row(Status.AMBG, change=0.05, p_value=0.0001, reason=Reason.CLOCK_CHANGED), "Undecided"),
        (row(Status.AMBG, change=0.015, p_value=0.0001), "No change found"),
        (row(Status.AMBG, change=0.17, p_value=0.04), "Undecided"),
        (row(Status.AMBG, change=0.17, p_value=0.2), "No change found"),
        (row(Status.AMBG, change=0.25, p_value=0.5), "Undecided"),
        (with_tail(0.05), "Undecided"),
        (with_tail(0.002), "No change found"),
    ],
)
def test_only_what_chance_does_not_explain_is_undecided(cause, words):
    report = report_of(cause)
    assert report.answer == words
    assert [finding.rows[0].benchmark for finding in report.findings] == ["bench"] * (
        words == "Undecided"
    )
    assert ("bench" in report.headline) == (words == "Undecided")


def test_rows_that_all_lean_one_way_are_undecided_together():
    leaning = {"change": 0.06, "change_low": 0.01, "change_high": 0.11, "p_value": 0.2}
    report = Report(rows=tuple(row(Status.AMBG, f"b{n}", **leaning) for n in range(30)))
    assert report.headline.startswith("Undecided: 30 rows need another look (across the whole")
    assert [str(one) for one in report.findings] == [
        "the whole suite: about +6.0%, not confirmed (30 of 30 rows)"
    ]


@pytest.mark.parametrize("options", [{"margin": 0.3}, {"margin_time": 50e-6}])
def test_a_wide_margin_does_not_make_a_comparison_blind(tmp_path, options):
    ref = write_result(tmp_path / "ref.json", State())
    cmp = write_result(tmp_path / "cmp.json", State(samples(seed=1)))
    assert compare(ref, cmp, **options).answer == "No change found"


def test_a_row_that_showed_a_change_is_not_called_blind():
    report = Report(rows=(row(Status.SLOW, change=3.46, error=0.3),))
    assert report.rows[0].detectable_change > 0.25
    assert "unseen" not in report.headline


def test_the_first_line_counts_a_row_in_doubt_once():
    report = report_of(row(Status.SLOW, "a"), row(Status.AMBG, "b", change=0.6))
    assert report.headline.startswith(
        "Slower: 1 row slower (worst: a, +20.0%), 20 the same, 1 undecided (worst: b, +60.0%)"
    )
    assert "another look" not in report.headline


@pytest.mark.parametrize(("slower", "is_given"), [(0, True), (10, False), (20, True)])
def test_the_first_line_gives_a_typical_change_only_if_most_rows_are_near_it(slower, is_given):
    moved = {"change": 0.6, "change_low": 0.59, "change_high": 0.61}
    rows = [row(Status.SLOW, index=n, **moved) for n in range(slower)]
    report = Report(rows=(*rows, *STEADY[slower:]))
    assert ("typical change" in report.headline) == is_given
    assert report.typical_change


def test_a_policy_raises_the_detectable_change_but_blinds_nothing(tmp_path):
    config = tmp_path / "policy.toml"
    config.write_text('version = 1\n[[policy]]\nbenchmark = "bench"\naccept = 0.5\n')
    ref = write_result(tmp_path / "ref.json", State())
    report = compare(ref, ref, config=config)
    size = report.rows[0].detectable_change
    assert (report.answer, 0.5 < size < 0.55) == ("No change found", True)
    cmp = write_result(tmp_path / "cmp.json", State(samples(100e-6 * (1 + size))))
    assert compare(ref, cmp, config=config).confirmed_slow
    assert load_report(saved(report, tmp_path / "r.json")) == report


def test_no_change_says_what_would_have_shown():
    errors = [0.001] * 50 + [0.02] * 40 + [0.3] * 10
    report = Report(rows=tuple(row(index=n, error=one, dof=1e6) for n, one in enumerate(errors)))
    assert report.headline.startswith(
        "No change found in 100 states; 3% would show in half of them, and 10% in nine of ten; "
    )


def test_a_row_is_named_by_its_program_and_the_axes_that_vary():
    def base(status, file, size):
        axes = FrozenDict(T="I8", N=size)
        return row(status, "base", file=file, axes=axes, axis_labels=axes)

    rows = base(Status.SLOW, "sum.json", "1"), base(Status.SAME, "sum.json", "2")
    report = Report(rows=(*rows, base(Status.SAME, "scan.json", "1")))
    assert "(worst: sum N=1, +20.0%)" in report.headline


def test_precise_rows_decide_the_typical_change():
    precise = row(change=0.001, change_low=-0.004, change_high=0.006, error=0.002, dof=1e6)
    precise = replace(precise, shared_error=0.001)
    noisy = row(Status.AMBG, index=1, change=-0.4, change_low=-0.8, change_high=0.8, error=0.4)
    report = Report(rows=(precise, noisy))
    assert report.headline.endswith("; typical change +0.1% [-0.5%, +0.7%].")
    assert Report(rows=(untimed_row(),)).typical_change is None
    assert report.geometric_mean_change == pytest.approx((1.001 * 0.6) ** 0.5 - 1)


def test_the_typical_interval_narrows_with_rows_and_programs_but_not_to_nothing():
    def width(programs, rows):
        one = row(change=0.0, change_low=-0.03, change_high=0.03, error=0.01, shared_error=0.007)
        suite = [
            replace(one, file=f"{program}.json", change=0.01 * (-1) ** number)
            for program in range(programs)
            for number in range(rows)
        ]
        _, low, high = typical_change(suite)
        return high - low

    assert width(1, 2) > width(1, 100) > 1.5 * width(10, 10) > width(100, 100) > width(1, 2) / 3
    assert typical_change([untimed_row()]) is None


@pytest.mark.parametrize(
    ("cause", "gates"),
    [
        (untimed_row(cmp=Fault.THREW), {"broken", "regression", "unknown"}),
        (untimed_row(cmp=Fault.SKIPPED), {"regression", "unknown"}),
        (untimed_row(reason=Reason.TIMER_CHANGED), {"regression", "unknown"}),
        (one_sided("ref"), {"regression", "missing"}),
        (one_sided("ref", timed=False), {"missing"}),
        (one_sided("cmp"), {"missing"}),
        (one_sided("cmp", error="status 7"), {"broken", "regression", "unknown"}),
        (row(Status.AMBG, change=0.6), {"ambiguous"}),
        (untimed_row(ref=Fault.SKIPPED, cmp=Fault.SKIPPED), {"unknown"}),
        (row(Status.SLOW), {"slow", "confirmed-slow", "regression"}),
        (row(Status.SLOW, p_value=0.005), {"slow"}),
        (row(metrics=memory("more", 2)), {"memory"}),
        (row(Status.SLOW, accepted=True), set()),
        (row(Status.AMBG, accepted=True), set()),
        (row(metrics=memory("more", 2, accepted=True)), set()),
    ],
)
def test_each_cause_trips_its_own_gates(cause, gates):
    assert report_of(cause).tripped(COMPARISON_GATES) == dict.fromkeys(gates, 1)


def test_an_accepted_slowdown_is_still_told_with_its_reason():
    report = report_of(row(Status.SLOW, accepted=True, policy_reason="safer loads"))
    assert report.headline.startswith("Slower: 1 row slower but accepted, 20 the same")
    assert [str(finding) for finding in report.findings] == [
        "bench: +20%, accepted: safer loads (1 of 1 row)"
    ]
    assert "3 ignored by policy" in replace(report, ignored=3).headline


def test_states_that_throw_are_broken_and_fail_the_recommended_gate(tmp_path, command):
    def run(name, skip):
        states = [State(axes={"N": n}, skip=skip if n > 1 else None) for n in range(5)]
        return write_result(tmp_path / name, *states, State(axes={"N": -1}, skip="by design"))

    ref, cmp = run("ref.json", None), run("cmp.json", "Unexpected error: illegal address")
    assert command("compare", ref, ref, "--fail-on", "regression").status == 0
    status, out, _ = command("compare", ref, cmp, "--fail-on", "regression")
    assert status == 3
    assert out.startswith("Broken: 3 rows now throw")
    assert "bench, N from 2 up: throws: Unexpected error: illegal address (3 of 3 rows)" in out


@pytest.mark.parametrize(
    "state", [State(skip="no"), State(np.zeros(20)), State(samples(size=0), batch=1e-5)]
)
def test_with_nothing_judged_the_status_is_1_unless_a_gate_trips(tmp_path, command, state):
    with np.errstate(invalid="ignore"):
        path = write_result(tmp_path / "run.json", state)
    status, out, err = command("compare", path, path)
    assert status == 1
    assert out.startswith("Undecided: 1 row not timed; nothing could be judged.")
    assert "error: nothing could be judged" in err
    assert command("compare", path, path, "--fail-on", "unknown").status == 3


def test_another_rule_confirms_nothing_and_its_verdicts_stand(tmp_path, command):
    ref = write_result(tmp_path / "ref.json", State())
    cmp = write_result(tmp_path / "cmp.json", State(samples(2e-4)))
    report = compare(ref, cmp, rule="nvbench")
    assert (report.answer, report.rows[0].confirmed, len(report.findings)) == ("Slower", False, 1)
    outcome = command("report", saved(report, tmp_path / "r.json"), "--fail-on", "regression")
    assert outcome.status == 1
    assert "needs a report of the bootstrap rule" in outcome.err


def test_memory_is_a_finding_a_section_and_a_gate(tmp_path, command):
    rows = [
        row(index=n, metrics=memory("more", 2) if n > 1 else memory("same", 0)) for n in range(4)
    ]
    path = saved(Report(rows=tuple(rows)), tmp_path / "r.json")
    assert command("report", path, "--fail-on", "regression").status == 0
    status, out, _ = command("report", path, "--fail-on", "memory", "--metric", "peak")
    assert status == 3
    assert "- 🔴 bench, N from 2 up: peak +200% (2 of 2 rows)" in out
    assert "# Memory" in out
    assert "| 1 KiB → 3 KiB (+200.0%) | 🔵 SAME" in out
    assert "### Memory growth (2)" in command("report", path, "--format", "comment").out
    assert "no metric is named 'peek'" in command("report", path, "--metric", "peek").err
