"""What a report says of its rows as a whole."""

import pytest
from builders import State, samples, write_result

from robustcmp import compare


@pytest.fixture
def report(tmp_path):
    def make(*changes, overhead=30e-6, **options):
        for side, scales in ("ref", [0] * len(changes)), ("cmp", changes):
            states = [
                State(samples(100e-6 * (1 + change), size=64), {"N": number}, overhead=overhead)
                for number, change in enumerate(scales)
            ]
            write_result(tmp_path / f"{side}.json", *states)
        return compare(tmp_path / "ref.json", tmp_path / "cmp.json", **options)

    return make


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ((0, 0), "No change found: 2 rows the same; geometric mean change +0.0%."),
        ((0, 0, 0.019), "No change found: 2 rows the same, 1 undecided (measured within ±2%)"),
        ((0, 0.019, -0.019), "Undecided: 1 row the same, 2 undecided (all measured within ±2%)"),
        ((0.019,), "Undecided: 1 row undecided (measured within ±2%); geometric mean"),
        ((0.1, 0.3, 0), "Slower: 2 rows slower (worst: bench N=1, +30.0%), 1 the same;"),
        ((1 / 140 - 1,), "Faster: 1 row faster (best: bench N=0, 140x faster);"),
        ((0.25, -0.2), "Slower and faster: 1 row slower (worst: bench N=0, +25.0%), 1 faster"),
    ],
)  # fmt: skip
def test_the_headline_leads_the_report(report, changes, sentence):
    assert report(*changes).headline.startswith(sentence)
    assert report(*changes).render().startswith(sentence)


def test_a_large_undecided_change_is_named_and_not_called_no_change(tmp_path):
    same = [State(axes={"N": number}) for number in range(3)]
    ref = write_result(tmp_path / "ref.json", *same, State(axes={"N": 3}))
    cmp = write_result(tmp_path / "cmp.json", *same, State(samples(1e-2, size=2), {"N": 3}))
    assert compare(ref, cmp).headline.startswith(
        "Undecided: 3 rows the same, 1 undecided (largest: bench N=3, 100x slower);"
    )


def test_the_mean_change_is_geometric(report):
    assert report(3, 0).geometric_mean_change == pytest.approx(1, rel=1e-5)


def test_a_marginal_regression_is_confirmed_only_among_few_rows(report):
    changes = (0.033, 0.2, *[0] * 98)
    many, few = (report(*changes, overhead=70e-6, axes=axes) for axes in ((), "N=0"))
    assert [row.axes["N"] for row in many.confirmed_slow] == [1]
    assert few.confirmed_slow == few.rows == many.rows[:1]


def test_the_confirmed_slow_gate(report, tmp_path, command):
    report(0.033, *[0] * 99, overhead=70e-6)
    arguments = "compare", tmp_path / "ref.json", tmp_path / "cmp.json", "--fail-on"
    assert command(*arguments, "slow").status == 3
    assert command(*arguments, "confirmed-slow").status == 0
    assert command(*arguments, "confirmed-slow", "-a", "N=0").status == 3
