"""The search alone, over made-up histories whose measurements are known."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import row

from robustcmp import Status
from robustcmp.bisect.search import Purpose, UnusableCommitError, search
from robustcmp.support.process import OutOfTimeError

MARGIN = 0.02


class History:
    """`changes` gives, for each row by its name, the factor that each commit applies to it."""

    unconfirmed = ()

    def __init__(self, last=64, broken=(), width=0.004, lies=(), budget=math.inf, **changes):
        self.changes, self.broken, self.width, self.budget = changes, broken, width, budget
        self.lies = dict(lies)  # the change that the Nth step reports, whatever the truth
        self.steps = []
        self.trace = search(last, self.measure, self.reverts)

    def reverts(self, before, after):
        return []

    def measure(self, step):
        if len(self.steps) >= self.budget:
            raise OutOfTimeError
        self.steps.append(step)
        assert step.ref < step.cmp and step.ref not in self.broken
        if step.cmp in self.broken:
            assert step.purpose in (Purpose.PROBE, Purpose.REVERT)
            raise UnusableCommitError
        return [self.judge(name, step) for name in self.changes]

    def judge(self, name, step):
        factors = (by for commit, by in self.changes[name].items() if step.ref < commit <= step.cmp)
        change = self.lies.get(len(self.steps), math.prod(factors) - 1)
        width = self.width(step) if callable(self.width) else self.width
        status = Status.SAME if abs(change) + width / 2 < MARGIN else Status.AMBG
        if abs(change) > max(MARGIN, width):
            status = Status.SLOW if change > 0 else Status.FAST
        bounds = {"change_low": change - width, "change_high": change + width, "margin": MARGIN}
        is_confirmed = status in (Status.SLOW, Status.FAST) and name not in self.unconfirmed
        return row(status, name, change=change, confirmed=is_confirmed, **bounds)

    @property
    def culprits(self):
        return {span.after: names(span) for span in self.trace.culprits}

    @property
    def ranges(self):
        return [(span.before, span.after, cause) for span, cause in self.trace.ranges]


def names(span):
    return "".join(sorted(one.benchmark for one in span.rows.values()))


@pytest.mark.parametrize("commit", [1, 2, 32, 33, 63, 64])
@pytest.mark.parametrize("factor", [1.05, 0.5])
def test_one_change_takes_six_probes_and_a_confirmation(commit, factor):
    history = History(a={commit: factor}, b={})
    assert (history.culprits, history.ranges) == ({commit: "a"}, [])
    purposes = [step.purpose for step in history.steps]
    assert purposes == ["ends", "repeat", *["probe"] * 6, "confirm", *["revert"] * (commit <= 32)]
    assert history.steps[8][1:3] == (commit - 1, commit)


def test_without_a_change_only_the_ends_are_measured():
    history = History(a={10: 1.01}, b={10: 1.5, 20: 1 / 1.5})
    assert (history.culprits, history.ranges, len(history.steps)) == ({}, [], 1)


def test_a_false_alarm_at_the_ends_costs_no_build():
    history = History(a={}, lies={1: 0.05})
    assert (history.culprits, history.ranges, len(history.steps)) == ({}, [], 2)
    assert len(history.trace.unrepeated) == 1


def test_no_commit_is_named_that_fails_against_its_parent():
    history = History(a={}, lies={1: 0.05, 2: 0.05, 3: 0.05})
    assert history.culprits == {}


@pytest.mark.parametrize("probe", range(3, 9))
def test_a_wrong_turn_is_made_good(probe):
    truth = History(a={21: 1.05}).steps[probe - 1].cmp >= 21
    history = History(a={21: 1.05}, lies={probe: 0 if truth else 0.05})
    assert (history.culprits, history.ranges) == ({21: "a"}, [])


def test_an_alarm_that_may_be_one_of_many_names_no_commit(monkeypatch):
    monkeypatch.setattr(History, "unconfirmed", ["a"])
    history = History(a={21: 1.05})
    assert (history.culprits, history.ranges) == ({}, [(20, 21, "noise")])


def test_a_row_near_the_margin_goes_to_the_culprit_at_which_it_moved():
    history = History(a={21: 1.05}, b={21: 1.019, 50: 1.002})
    assert (history.culprits, history.ranges) == ({21: "ab"}, [])


def test_a_slowdown_that_a_speedup_partly_hides_gives_both():
    assert History(a={10: 0.9, 50: 1.3}).culprits == {10: "a", 50: "a"}


@given(
    st.fixed_dictionaries(
        {
            name: st.dictionaries(st.integers(1, 40), st.sampled_from([1.05, 1.2, 3]), max_size=3)
            for name in "abc"
        }
    )
)
def test_every_slowdown_is_traced_to_its_commit(changes):
    history = History(40, **changes)
    commits = {commit for factors in changes.values() for commit in factors}
    assert history.culprits == {
        commit: "".join(name for name in "abc" if commit in changes[name]) for commit in commits
    }
    assert history.ranges == []


@given(st.integers(1, 30), st.sets(st.integers(1, 29)))
def test_broken_commits_leave_the_smallest_range_that_can_be_known(commit, broken):
    history = History(30, broken, a={commit: 1.05})
    before = max(set(range(commit)) - broken)
    after = min(set(range(commit, 31)) - broken)
    if after - before == 1:
        assert (history.culprits, history.ranges) == ({commit: "a"}, [])
    else:
        assert (history.culprits, history.ranges) == ({}, [(before, after, "skipped")])


def test_a_long_broken_stretch_is_not_tried_commit_by_commit():
    history = History(broken=range(20, 45), a={55: 1.05})
    assert history.culprits == {55: "a"}
    assert len(history.steps) <= 14


def test_noise_leaves_a_range_that_holds_the_change():
    history = History(
        a={21: 1.05}, width=lambda step: 0.06 if step.purpose is Purpose.CONFIRM else 0.004
    )
    assert (history.culprits, history.ranges) == ({}, [(20, 21, "noise")])


def test_creep_names_no_commit():
    history = History(16, a=dict.fromkeys(range(1, 17), 1.002), width=0.001)
    assert history.culprits == {}
    assert history.ranges == [(0, 16, "gradual")]


@pytest.mark.parametrize("budget", range(1, 16))
def test_when_the_budget_ends_each_change_is_named_or_lies_in_a_range(budget):
    history = History(budget=budget, a={21: 1.1}, b={50: 1.05})
    assert not history.trace.is_finished
    spans = [*history.trace.culprits, *(span for span, _ in history.trace.ranges)]
    for name, commit in ("a", 21), ("b", 50):
        (span,) = [span for span in spans if name in names(span)]
        assert span.before < commit <= span.after


def test_a_probe_is_repeated_only_while_it_could_be_either_end():
    probe = History(a={21: 1.1}, b={21: 1.05}).steps[2]

    def is_open(name, low, high, runs=2):
        judged = row(Status.AMBG, name, change=(low + high) / 2, change_low=low, change_high=high)
        return probe.is_open(replace(judged, cmp=replace(judged.cmp, runs=runs)))

    assert is_open("a", -0.01, 0.11)
    assert not is_open("a", -0.05, 0.09) and not is_open("a", 0.01, 0.2)
    assert is_open("a", 0.09, 0.11, runs=1)
    assert not is_open("b", -0.2, 0.2)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({2: 1.1, 5: 1 / 1.1, 8: 1.1}, [8]),
        ({2: 1.3, 5: 1 / 1.3, 8: 1.1}, [8]),
        ({2: 1.1, 3: 1.1, 5: 1 / 1.1}, [3]),
        ({2: 1.1, 3: 1.4, 5: 1 / 1.1, 8: 1.1}, [3, 8]),
        ({2: 1.3, 5: 1 / 1.1}, [2, 5]),
        ({2: 1.1}, [2]),
    ],
    ids=["again", "smaller", "meanwhile", "beside another", "in part", "never"],
)
def test_a_reverted_change_is_not_named(monkeypatch, changes, named):
    monkeypatch.setattr(History, "reverts", lambda _, __, after: [5] * (after < 5))
    history = History(9, a=changes)
    assert (list(history.culprits), history.ranges) == (named, [])


@given(
    st.lists(st.integers(1, 20), min_size=3, max_size=3, unique=True), st.sampled_from([1.1, 1.5])
)
def test_wherever_a_revert_lies_only_the_lasting_change_is_named(commits, factor):
    first, revert = sorted(commits[:2])

    class Reverted(History):
        def reverts(self, before, after):
            return [revert] if after == first else []

    history = Reverted(20, a={first: factor, revert: 1 / factor, commits[2]: 1.25})
    assert (list(history.culprits), history.ranges) == ([commits[2]], [])


def test_a_commit_is_named_for_the_rows_whose_change_lasts(monkeypatch):
    monkeypatch.setattr(History, "reverts", lambda _, __, after: [5] * (after < 5))
    history = History(9, a={2: 1.1, 5: 1 / 1.1, 8: 1.1}, b={2: 1.1})
    assert history.culprits == {2: "b", 8: "a"}


@given(st.integers(4, 100), st.data())
def test_a_loss_that_was_mended_for_a_quarter_of_the_commits_is_blamed_on_its_return(last, data):
    quarter = math.ceil(last / 4)
    mended = data.draw(st.integers(2, last - quarter))
    first = data.draw(st.integers(1, mended - 1))
    back = data.draw(st.integers(mended + quarter, last))
    history = History(last, a={first: 1.1, mended: 1 / 1.1, back: 1.1})
    assert (list(history.culprits), history.ranges) == ([back], [])


def test_reverting_a_mend_is_blamed_and_not_the_loss_that_it_had_mended(monkeypatch):
    monkeypatch.setattr(History, "reverts", lambda _, __, after: [8] * (after == 5))
    assert list(History(9, a={2: 1.1, 5: 1 / 1.1, 8: 1.1}).culprits) == [8]
