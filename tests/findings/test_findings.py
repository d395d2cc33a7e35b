"""Confirmed rows, grouped by the simplest condition that describes them."""

import itertools
import json
import random
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import row

from robustcmp import Report, Status
from robustcmp.support.frozen import FrozenDict
from robustcmp.support.units import change_range

AXES = {
    "T": ["I8", "I16", "I32", "I64", "F32", "F64"],
    "Offset": ["I32", "I64"],
    "N": [16, 20, 24, 28, 30],
    "Entropy": ["1.0", "0.5", "0.2"],
}
SMALL = {"T": ["I8", "I32", "F64"], "Offset": AXES["Offset"], "N": [16, 20, 24, 28]}


def program(name, change_of, axes=SMALL):
    """`change_of` takes the axes, and gives a change, a status, or nothing for SAME."""
    for values in itertools.product(*axes.values()):
        state = FrozenDict(zip(axes, values, strict=True))
        change = change_of(**state)
        if isinstance(change, Status):
            status, change = change, 0.05
        else:
            status = Status.SAME if not change else Status.SLOW if change > 0 else Status.FAST
        labels = FrozenDict({axis: str(value) for axis, value in state.items()})
        yield row(
            status,
            "base",
            change=change or 0.0,
            file=f"{name}.json",
            axes=state,
            axis_labels=labels,
        )


def report_of(*programs):
    return Report(rows=(*itertools.chain(*programs), *program("idle", lambda **_: 0)))


def texts(*programs):
    return [finding.text for finding in report_of(*programs).findings]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (lambda T, Offset, N: True, ["sum: +25% (24 of 24 rows)"]),
        (lambda T, Offset, N: T == "I8", ["sum, T=I8: +25% (8 of 8 rows)"]),
        (lambda T, Offset, N: T != "I32", ["sum, T=[I8,F64]: +25% (16 of 16 rows)"]),
        (lambda T, Offset, N: N >= 24, ["sum, N from 24 up: +25% (12 of 12 rows)"]),
        (lambda T, Offset, N: N <= 20, ["sum, N up to 20: +25% (12 of 12 rows)"]),
        (lambda T, Offset, N: 20 <= N <= 24, ["sum, N from 20 to 24: +25% (12 of 12 rows)"]),
        (
            lambda T, Offset, N: (T, Offset, N) == ("I8", "I64", 20),
            ["sum, T=I8, Offset=I64, N=20: +25% (1 of 1 row)"],
        ),
        (
            lambda T, Offset, N: T == "I8" and (Offset, N) != ("I32", 16),
            ["sum, T=I8: +25% (7 of 8 rows; except Offset=I32 N=16)"],
        ),
        (
            lambda T, Offset, N: T == "I8" or N == 28,
            ["sum, T=I8: +25% (8 of 8 rows)", "sum, N=28: +25% (6 of 6 rows)"],
        ),
    ],
)
def test_the_simplest_condition_is_found(changed, expected):
    assert texts(program("sum", lambda **axes: 0.25 * changed(**axes))) == expected


def test_scattered_rows_are_one_finding_that_says_so():
    rng = random.Random(0)
    (text,) = texts(program("sum", lambda **_: 0.25 * (rng.random() < 0.5), AXES))
    assert text.startswith("sum: +25% (")
    assert text.endswith(" of 180 rows; scattered)")


def test_a_long_set_is_named_by_what_it_lacks():
    rows = program("sum", lambda T, **_: 0.25 * (T != "F64"), AXES)
    assert texts(rows) == ["sum, T other than F64: +25% (150 of 150 rows)"]


def test_rows_in_doubt_do_not_split_a_pattern():
    def change(T, Offset, N):
        return T == "I8" and (Status.AMBG if (Offset, N) in (("I32", 16), ("I64", 24)) else 0.25)

    assert texts(program("sum", change)) == ["sum, T=I8: +25% (6 of 8 rows; 2 more in doubt)"]


def test_programs_that_share_a_pattern_merge_and_the_worst_comes_first():
    def wide(size):
        return lambda T, Offset, N: size * (Offset == "I64" and N >= 24)

    assert texts(
        program("scan", lambda **_: -0.5),
        program("sort.keys", wide(0.078)),
        program("sort.pairs", wide(0.08)),
        program("sort.merge", wide(0.083)),
        program("select", wide(0.9)),
        program("sum", lambda T, N, **_: (T == "I8") * (0.24 if N > 16 else 0.26)),
    ) == [
        "select, Offset=I64, N from 24 up: +90% (6 of 6 rows)",
        "sum, T=I8: +24 to +26% (8 of 8 rows)",
        "sort.keys, sort.merge and sort.pairs, Offset=I64, N from 24 up: "
        "+7.8 to +8.3% (18 of 18 rows)",
        "scan: 2x faster (24 of 24 rows)",
    ]


def timed(name, times, change_of):
    """One row for each time in microseconds. `change_of` gives its change from that time."""
    for time in times:
        change = change_of(time)
        status = Status.SLOW if change > max(0.02, 0.5 / time) else Status.SAME
        yield replace(
            row(status, name, time, change=change),
            ref_time=time * 1e-6,
            cmp_time=time * 1e-6 * (1 + change),
            change_low=change - 0.005,
            change_high=change + 0.005,
        )


TIMES = [4, 8, 16, 56, 400, 3000]


def test_a_constant_cost_is_told_as_a_time():
    rows = timed("sum", TIMES, lambda time: (2 + 0.1 * (time % 3 - 1)) / time)
    assert texts(rows) == ["run/sum: about 2 us more (4 of 4 rows that could show it)"]


@pytest.mark.parametrize(
    ("other", "amounts"),
    [(2.2, ["about 2 us more"]), (3.5, ["about 3.5 us more", "about 2 us more"])],
)
def test_only_like_costs_are_told_as_one(other, amounts):
    found = texts(timed("a", TIMES, lambda time: 2 / time), timed("b", TIMES, lambda t: other / t))
    assert [text.split(": ")[1].partition(" (")[0] for text in found] == amounts


def test_two_programs_are_not_joined_if_that_would_hide_an_exception():
    def change(T, Offset, N):
        return 0.25 * ((T, Offset, N) != ("I8", "I32", 16))

    assert sorted(texts(program("sum", change), program("scan", lambda **_: 0.25))) == [
        "scan: +25% (24 of 24 rows)",
        "sum: +25% (23 of 24 rows; except T=I8 Offset=I32 N=16)",
    ]


def test_a_constant_cost_does_not_hide_another_change():
    rows = timed("sum", TIMES, lambda time: 0.1 if time > 1000 else 2 / time)
    assert texts(rows) == [
        "run/sum, N up to 56: about 2 us more (4 of 4 rows that could show it)",
        "run/sum, N=3000: +10% (1 of 1 row)",
    ]


def test_unlike_changes_of_one_benchmark_are_two_findings():
    rows = program("sum", lambda T, **_: 0.17 if T == "I8" else 0.022)
    assert texts(rows) == [
        "sum, T=I8: +17% (8 of 8 rows)",
        "sum, T=[I32,F64]: +2.2% (16 of 16 rows)",
    ]


def test_a_noisy_row_does_not_bridge_two_sizes():
    rows = list(program("sum", lambda T, **_: 0.17 if T == "I8" else 0.03))
    for index, change in (0, 0.11), (-1, 0.055):
        interval = {"change_low": change - 0.05, "change_high": change + 0.05}
        rows[index] = replace(rows[index], change=change, **interval)
    assert texts(rows) == [
        "sum, T=I8: +11 to +17% (8 of 8 rows)",
        "sum, T=[I32,F64]: +3.0 to +5.5% (16 of 16 rows)",
    ]


def test_a_short_row_that_moved_alike_is_no_exception():
    rows = timed("sum", TIMES, lambda time: 0.08)
    assert texts(rows) == ["run/sum: +8.0% (5 of 6 rows; 1 more in doubt)"]


def suite(change_of):
    """Only the first program has rows that are long enough to confirm a few percent."""
    times = {"long": [100, 200, 400, 800], **{f"short{n}": [4, 6, 8, 10] for n in range(4)}}
    rows = (timed(name, own, partial(change_of, name)) for name, own in times.items())
    return Report(rows=tuple(itertools.chain(*rows)))


def test_a_shift_of_the_whole_suite_is_one_finding_and_blames_no_program():
    report = suite(lambda name, time: 0.04)
    assert [str(one) for one in report.findings] == [
        "the whole suite: about +4.0% (4 of 20 rows; 16 more alike)"
    ]
    assert "long" not in report.headline


def test_a_program_that_moved_further_than_the_suite_has_its_own_finding():
    report = suite(lambda name, time: 0.3 if name == "short0" else 0.04)
    assert [str(one).partition(" (")[0] for one in report.findings] == [
        "short0: +30%",
        "the whole suite: about +4.0%",
    ]


def test_programs_that_all_changed_by_unlike_factors_are_no_shift_of_the_suite():
    factors = {"long": 7, "short0": 40, "short1": 150, "short2": 300, "short3": 500}
    report = suite(lambda name, time: factors[name] - 1)
    assert [one.is_whole_suite for one in report.findings] == [False] * len(report.findings)


def test_a_suite_that_moved_unevenly_gets_a_range():
    (finding,) = suite(lambda name, time: {"long": 1, "short0": 2}.get(name, 1.5)).findings
    assert str(finding).startswith("the whole suite: 2x to 3x slower (")


def test_a_policy_does_not_accept_the_whole_suite():
    rows = suite(lambda name, time: 0.3).rows
    report = Report(rows=tuple(replace(one, accepted=one.benchmark == "long") for one in rows))
    assert str(report.findings[-1]) == "long: +30%, accepted (4 of 4 rows)"


def test_a_constant_cost_of_the_whole_suite_is_one_finding():
    (finding,) = suite(lambda name, time: 1.5 / time).findings
    assert str(finding).startswith("the whole suite: about 1.5 us more (16 of 20 rows")


def test_one_unchanged_program_is_enough_to_name_the_others():
    (finding,) = suite(lambda name, time: 0 if name == "short0" else 0.3).findings
    assert (finding.is_whole_suite, len(finding.benchmarks)) == (False, 4)


def test_a_change_on_one_device_names_it():
    rows = [
        row(Status.SLOW if device else Status.SAME, index=n, ref_device=device, cmp_device=device)
        for device in (0, 1)
        for n in range(3)
    ]
    assert Report(rows=tuple(rows)).findings[0].text == "bench, Device=1: +20% (3 of 3 rows)"


def test_many_findings_are_cut_to_a_few_lines():
    rows = [row(Status.SLOW, f"b{n}", n) for n in range(30)]
    rows += [row(Status.SAME, f"b{n}", n + 100) for n in range(30)]
    report = Report(rows=tuple(rows))
    assert len(report.findings) == 30
    items = report.render().split("\n\n")[1].splitlines()
    assert (len(items), items[-1]) == (9, "- And 22 more findings: 22 slower.")


def test_json_holds_the_findings_with_the_places_of_their_rows():
    report = report_of(program("sum", lambda T, N, **_: 0.25 * (T == "I8" and N >= 24)))
    (finding,) = json.loads(report.to_json())["findings"]
    assert finding["condition"] == {"T": ["I8"], "N": [24, 28]}
    assert tuple(report.rows[place] for place in finding["rows"]) == report.findings[0].rows


@pytest.mark.parametrize(
    ("ends", "text"),
    [
        ((0.241, 0.259), "+24 to +26%"),
        ((-0.2, -0.031), "-3.1 to -20.0%"),
        ((0.08, 2), "+8.0% to 3x slower"),
        ((-0.75, -0.5), "2x to 4x faster"),
    ],
)
def test_a_range_of_changes(ends, text):
    assert change_range(*ends) == text


ANY_ROW = st.tuples(
    st.sampled_from("abc"),
    st.sampled_from([1e-9, 4e-6, 10e-6, 50e-6, 1.0]),
    st.sampled_from([-0.999, -0.2, -0.03, 0.0, 0.03, 0.04, 0.2, 0.5, 1e6]),
    st.sampled_from([0.0, 0.01, 0.3]),
    st.sampled_from([1e-9, 0.004, 0.5]),
)


@given(st.lists(ANY_ROW, min_size=1, max_size=12))
def test_every_confirmed_row_is_in_a_finding_whatever_the_story(specs):
    """The gates count the members of findings, so a row that fell out would pass them."""

    def made(name, time, change, width, p_value):
        status = Status.SAME if not change else Status.SLOW if change > 0 else Status.FAST
        low, high = ((1 + change) * (1 + side * width) - 1 for side in (-1, 1))
        fields = {"p_value": p_value, "change_low": low, "change_high": high}
        one = row(status, name, int(time * 1e6), change=change, **fields)
        return replace(one, ref_time=time, cmp_time=time * (1 + change))

    report = Report(rows=tuple(made(*spec) for spec in specs))
    for kind, status in ("slower", Status.SLOW), ("faster", Status.FAST):
        told = {id(r) for one in report.findings if one.kind == kind for r in one.rows}
        assert told == {id(r) for r in report.rows if r.confirmed and r.status is status}
    assert report.headline.startswith(report.answer)


def random_condition(rng):
    condition = {}
    for axis in rng.sample(list(AXES), rng.choice([0, 1, 1, 2, 2, 3])):
        values = AXES[axis]
        size = rng.randrange(1, len(values))
        start = rng.randrange(len(values) - size + 1)
        condition[axis] = set(
            values[start : start + size] if axis == "N" else rng.sample(values, size)
        )
    return condition


def comes_back(rng, doubt):
    """Two patterns, each in programs of its own. `doubt` is the share of rows left undecided."""

    def planted(condition, size):
        def change(**state):
            if not all(state[axis] in values for axis, values in condition.items()):
                return Status.AMBG if rng.random() < doubt / 5 else 0
            return Status.AMBG if rng.random() < doubt else size * rng.uniform(0.9, 1.1)

        return change

    truth = [
        ({f"{size}.{n}.json" for n in range(rng.choice([1, 1, 2]))}, random_condition(rng), size)
        for size in (0.3, 0.08)
    ]
    report = report_of(*(
        program(file.removesuffix(".json"), planted(condition, size), AXES)
        for files, condition, size in truth
        for file in sorted(files)
    ))  # fmt: skip
    found = [
        ({file for file, _ in each.benchmarks}, {a: set(v) for a, v in each.condition.items()})
        for each in report.findings
    ]
    assert {id(r) for each in report.findings for r in each.rows} == set(
        map(id, report.confirmed_slow)
    )
    return [(files, condition) in found for files, condition, _ in truth]


def test_random_patterns_come_back_exactly():
    rng = random.Random(0)
    results = [result for _ in range(50) for result in comes_back(rng, doubt=0.1)]
    assert sum(results) / len(results) >= 0.9
