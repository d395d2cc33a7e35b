import re

import numpy as np
import pytest
from builders import State, samples, write_result

from robustcmp import RobustcmpError, compare


@pytest.fixture
def judge(tmp_path):
    """The row for two states, or for two lists of runs."""

    def row(ref, cmp, *, sidecars=True, quartiles=True, **options):
        sides = [
            [
                write_result(
                    tmp_path / f"{name}{index}.json", state, sidecars=sidecars, quartiles=quartiles
                )
                for index, state in enumerate(side if isinstance(side, list) else [side])
            ]
            for name, side in (("ref", ref), ("cmp", cmp))
        ]
        (only,) = compare(*sides, **options).rows
        return only

    return row


def timed(time, seed=1, **fields):
    return State(samples(time, seed=seed), **fields)


def sort(time, seed, overhead=70e-6):
    """A state like a radix sort, whose many launches cost overhead and spread the samples."""
    return State(samples(time, spread=0.015, seed=seed), overhead=overhead)


def with_share(times, share, factor):
    changed = np.random.default_rng(7).permutation(len(times)) < share * len(times)
    return times * np.where(changed, factor, 1)


@pytest.mark.parametrize(
    ("time", "status", "reason"),
    [
        (100e-6, "SAME", "within_margin"),
        (101e-6, "SAME", "within_margin"),
        (101.9e-6, "AMBG", "may_exceed_margin"),
        (102.5e-6, "SLOW", "slower"),
        (97e-6, "FAST", "faster"),
        (14e-3, "SLOW", "slower"),
    ],
)
def test_a_change_is_held_against_the_margin(judge, time, status, reason):
    row = judge(State(), timed(time))
    assert (row.status, row.reason) == (status, reason)
    assert row.change == pytest.approx(time / 100e-6 - 1, rel=1e-3, abs=1e-3)
    assert row.change_low < row.change < row.change_high
    assert row.difference == row.cmp_time - row.ref_time


def test_the_larger_margin_counts(judge):
    pair = timed(4e-6, seed=0), timed(4.29e-6)
    assert (judge(*pair).status, judge(*pair).reason) == ("SAME", "within_margin_time")
    assert judge(*pair, margin_time=0).status == "SLOW"
    assert judge(State(), timed(104e-6), margin=0.05).status == "SAME"


@pytest.mark.parametrize("count", [1, 8])
def test_the_default_margin_time_hides_no_change_beyond_a_rebuild(judge, count):
    ref, cmp = ([timed(time, seed) for seed in range(count)] for time in (4e-6, 4.42e-6))
    row = judge(ref, cmp)
    assert (row.status, row.margin) == ("SLOW", pytest.approx(0.075, rel=1e-3))
    assert "the 300 ns margin" in row.message
    assert judge(ref[0], timed(4.32e-6)).status == "AMBG"


def test_a_margin_time_that_was_given_always_holds(judge, command, tmp_path):
    ref, cmp = ([timed(time, seed) for seed in range(4)] for time in (4e-6, 4.4e-6))
    assert judge(ref, cmp, margin_time=0.5e-6).status == "SAME"
    host = timed(200e-9, device=None), timed(400e-9, device=None)
    assert (judge(*host).status, judge(*host, margin_time=0.49e-6).status) == ("SLOW", "SAME")
    configurations = {
        "[bootstrap]\nmargin_time = 5e-7": "SAME",
        "[[policy]]\nbenchmark = 'bench'\nmargin_time = 5e-7": "SAME",
        command("compare", "--dump-config").out.removeprefix("version = 1"): "SLOW",
    }
    for text, status in configurations.items():
        (tmp_path / "c.toml").write_text(f"version = 1\n{text}")
        assert judge(ref, cmp, config=tmp_path / "c.toml").status == status


def test_a_higher_confidence_widens_the_interval(judge):
    usual, strict = (judge(State(), timed(103e-6), confidence=c) for c in (0.99, 0.999999))
    assert strict.change_low < usual.change_low < usual.change_high < strict.change_high


@pytest.mark.parametrize("time", [50e-6, 1e-3])
def test_a_shift_is_called_though_the_distributions_overlap_widely(judge, time):
    ref = samples(time, spread=0.05, size=1000)
    cmp = samples(0.95 * time, spread=0.05, size=1000, seed=1)
    assert judge(State(ref), State(cmp)).status == "FAST"


@pytest.mark.parametrize(
    ("share", "factor", "words"),
    [
        (0.15, 1.3, "slow tail"),
        (0.04, 10, "slow tail"),
        (0.06, 2, "slow tail"),
        (0.15, 0.8, "fast mode"),
    ],
)
def test_a_new_tail_or_mode_is_never_same(judge, share, factor, words):
    changed = State(with_share(samples(seed=1), share, factor))
    row = judge(State(), changed)
    assert (row.status, row.reason) == ("AMBG", "shape_changed")
    assert f"only the compare side has a {words}, with {share:.0%} of its samples" in row.message
    assert "only the reference side" in judge(changed, State()).message


@pytest.mark.parametrize(("before", "after", "factor"), [(0.03, 0.12, 2), (0.11, 0.24, 1.2)])
def test_a_tail_that_grows_is_never_same(judge, before, after, factor):
    ref, cmp = (with_share(samples(1e-3, size=1000), share, factor) for share in (before, after))
    row = judge(State(ref), State(cmp))
    assert (row.reason, "compare side has a larger slow tail" in row.message) == (
        "shape_changed",
        True,
    )


def test_a_far_mode_among_constant_samples_is_no_timer_step(judge):
    ref, cmp = (with_share(np.full(1000, 1e-3), share, 1.5) for share in (0.001, 0.2))
    assert judge(State(ref), State(cmp)).reason == "shape_changed"


@pytest.mark.parametrize(
    ("shape", "factor"),
    [
        (with_share(samples(size=1000), 0.12, 1.5), 1.2),
        (with_share(samples(20e-6, size=1000), 0.3, 1.2), 1.5),
        (100e-6 * (1 + np.random.default_rng(0).exponential(0.1, 1000)), 1.2),
        (samples(1e-3, size=1000) * np.repeat([1, 1.3], 500), 3),
        (samples(1e-3, spread=0.1, size=60), 1.25),
    ],
    ids=["tailed", "bimodal", "skewed", "drifting", "few"],
)
def test_one_shape_plainly_shifted_is_called(judge, shape, factor):
    assert judge(State(shape), State(shape * factor)).status == "SLOW"


def test_samples_that_move_between_two_modes_are_not_called(judge):
    ref, cmp = (with_share(samples(25e-6, seed=3), share, 1.28) for share in (0.3, 0.7))
    assert judge(State(ref), State(cmp)).status == "AMBG"


def test_the_default_margin_time_does_not_excuse_a_short_host_timing(judge):
    pair = timed(100e-9, device=None), timed(500e-9, device=None)
    assert (judge(*pair).status, judge(*pair, margin_time=1e-6).status) == ("SLOW", "SAME")


def test_far_outliers_do_not_mask_a_new_tail(judge):
    ref, cmp = samples(), with_share(samples(seed=1), 0.15, 1.3)
    ref[:12] *= 10
    cmp[:12] *= 10
    assert judge(State(ref), State(cmp)).reason == "shape_changed"


def test_a_faster_centre_with_a_slower_mean_is_not_fast(judge):
    row = judge(State(samples(1e-3)), State(with_share(samples(0.95e-3, seed=1), 0.08, 3)))
    assert (row.status, row.reason) == ("AMBG", "shape_changed")


@pytest.mark.parametrize(
    ("share", "factor", "is_tail"),
    [(0.15, 1.3, True), (0.2, 1.09, True), (0.05, 1.3, True), (0.01, 9, False)],
)
def test_a_tail_shows_in_the_summaries_too(judge, share, factor, is_tail):
    cmp = State(with_share(samples(1e-3, seed=1), share, factor))
    assert judge(timed(1e-3), cmp, sidecars=False).reason == (
        "shape_changed" if is_tail else "within_margin"
    )


def test_stray_outliers_decide_nothing(judge):
    assert judge(State(), State(with_share(samples(seed=1), 0.02, 3))).status == "SAME"


def test_a_median_that_jumps_a_timer_step_decides_nothing(judge):
    def stepped(share):
        return State(with_share(np.full(600, 4.096e-6), share, 1.25))

    assert judge(stepped(0.47), stepped(0.53)).status == "SAME"
    assert judge(stepped(0.01), stepped(0.2)).status == "SAME"
    assert judge(stepped(0.35), stepped(0.65)).status == "AMBG"
    assert judge(stepped(0.05), stepped(0.95)).status == "SLOW"


@pytest.mark.parametrize(
    ("time", "clock", "status"),
    [
        (110e-6, 1.8e9, "AMBG"),
        (105e-6, 1.8e9, "AMBG"),
        (115e-6, 1.8e9, "SLOW"),
        (90e-6, 1.8e9, "FAST"),
        (100e-6, 1.5e9, "SAME"),
        (103e-6, 1.97e9, "SLOW"),
    ],
)
@pytest.mark.parametrize("sidecars", [True, False])
def test_a_change_that_the_clock_explains_is_undecided(judge, time, clock, status, sidecars):
    row = judge(State(), timed(time, clock=clock), sidecars=sidecars)
    assert row.status == status
    if status == "AMBG":
        assert "from 1980 MHz to 1800 MHz" in row.message
        assert row.remedy == "locked clocks"


def test_many_launches_make_a_state_noisier(judge):
    assert judge(sort(50e-6, 0, overhead=30e-6), sort(52e-6, 1, overhead=30e-6)).status == "SLOW"
    row = judge(sort(50e-6, 0), sort(52e-6, 1))
    assert (row.status, row.reason) == ("AMBG", "may_be_noise")


def test_host_timings_need_a_larger_change(judge):
    ref = State(device=None)
    assert judge(ref, timed(110e-6, device=None)).status == "AMBG"
    row = judge(ref, timed(200e-6, device=None))
    assert (row.status, row.timing, row.ref_device, row.cmp_device) == ("SLOW", "cpu", None, None)


def test_five_steady_runs_settle_a_host_timing(judge):
    def runs(time):
        return [timed(time * (1 + seed / 1000), seed, device=None) for seed in range(5)]

    assert judge(runs(100e-6), runs(100.2e-6)).status == "SAME"
    assert judge(runs(100e-6), runs(104e-6)).status == "SLOW"


def test_the_advised_number_of_runs_settles_the_row(judge):
    def runs(time, count):
        return [sort(time, seed) for seed in range(count)]

    row = judge(runs(50e-6, 1), runs(51.5e-6, 1))
    assert row.remedy == "about 6 more runs"
    assert judge(runs(50e-6, 7), runs(51.5e-6, 7)).status == "SLOW"


def test_repeated_runs_reveal_noise(judge):
    ref = [timed(time * 1e-6, seed) for seed, time in enumerate((100, 108, 95))]
    cmp = [timed(time * 1e-6, seed) for seed, time in enumerate((106, 98, 109))]
    assert judge(ref[0], cmp[0]).status == "SLOW"
    row = judge(ref, cmp)
    assert (row.status, row.ref.runs, row.ref.samples) == ("AMBG", 3, 1200)
    assert judge(ref, cmp[0]).status == "AMBG"


@pytest.mark.parametrize(("quartiles", "words"), [(True, "quartiles"), (False, "mean and dev")])
def test_summaries_stand_in_for_samples(judge, quartiles, words):
    for time, status in (100e-6, "SAME"), (200e-6, "SLOW"), (101.9e-6, "AMBG"):
        row = judge(State(), timed(time), sidecars=False, quartiles=quartiles)
        assert row.status == status
        assert words in row.message


def test_batch_time_needs_repeated_runs(judge):
    def runs(*batches):
        return [timed(100e-6, seed, batch=batch * 1e-6) for seed, batch in enumerate(batches)]

    row = judge(runs(90), runs(120), timing="batch")
    assert (row.status, row.reason, row.change) == ("AMBG", "no_spread", pytest.approx(1 / 3))
    assert "Batch time" in row.message
    assert judge(runs(90, 90.1, 90.2), runs(120, 120.3, 120.1), timing="batch").status == "SLOW"
    with pytest.raises(RobustcmpError, match="no state has a batch time"):
        judge(State(), State(), timing="batch")


def test_cpu_time_includes_the_overhead(judge):
    row = judge(State(), timed(100e-6, overhead=100e-6), timing="cpu")
    assert (row.status, row.ref_time) == ("SLOW", pytest.approx(130e-6, rel=0.01))


def test_few_or_no_samples(judge):
    assert judge(State(), State(samples(200e-6, size=3))).reason == "no_spread"
    assert judge(State(), State(samples(200e-6, size=5))).status == "SLOW"
    row = judge(State(), State(samples(size=0)))
    assert (row.status, row.reason, row.change) == ("????", "timing_missing", None)


def test_a_skipped_state_gives_its_reason(judge):
    row = judge(State(), State(skip="Out of memory."))
    assert (row.status, row.legacy_status, row.reason) == ("????", "????", "state_skipped")
    assert row.message == "On the compare side, the state was skipped: Out of memory."


def test_a_run_that_skipped_the_state_is_left_out_aloud(judge):
    row = judge(State(), [timed(100e-6), State(skip="busy")])
    assert row.status == "SAME"
    assert "Left out: 1 run" in row.message


def test_the_legacy_verdict_is_kept_apart(judge):
    row = judge(State(), timed(100.5e-6))
    assert (row.status, row.legacy_status) == ("SAME", "SLOW")


@pytest.mark.parametrize("sidecars", [True, False])
@pytest.mark.parametrize(("time", "size"), [(3e-6, 400), (1e-3, 400), (1e-3, 90)])
def test_rare_stalls_that_double_the_mean_are_never_same(judge, time, size, sidecars):
    stalled = samples(time, seed=1, size=size) * np.where(np.arange(size) % 45 == 44, 50, 1)
    row = judge(timed(time, seed=0), State(stalled), sidecars=sidecars)
    assert (row.status, row.reason) == ("AMBG", "shape_changed")
    assert "the compare side has rare, long stalls" in row.shape or not sidecars
    said = float(re.search(r"the mean moved by (\S+)%", row.message)[1])
    assert said == pytest.approx(100 * (row.cmp.mean / row.ref.mean - 1), abs=0.1)


def test_a_new_tail_is_not_blamed_on_noise(judge):
    row = judge(State(), State(with_share(samples(seed=1), 0.15, 1.3)))
    assert (row.reason, row.cmp.noise < 0.005) == ("shape_changed", True)


def test_messages_say_where_the_noise_is_from(judge):
    def runs(count, time):
        return [timed(time * (1 + seed / 30), seed, device=None) for seed in range(count)]

    one, three = (judge(runs(count, 100e-6), runs(count, 103e-6)) for count in (1, 3))
    assert (one.noise_source, "is inferred to be" in one.message) == ("inferred", True)
    assert (three.noise_source, "is measured at" in three.message) == ("measured", True)


def test_a_side_has_its_own_noise(judge):
    steady = [timed(100e-6, seed) for seed in range(4)]
    restless = [timed(time * 1e-6, seed) for seed, time in enumerate((95, 100, 104, 109))]
    row = judge(steady, restless)
    assert row.ref.noise < 0.002 < 0.03 < row.cmp.noise


def test_same_states_its_confidence_and_keeps_its_bound(judge):
    row = judge(sort(100e-6, 0), sort(100e-6, 1), same_confidence=0.8)
    assert row.message == "Any change lies within the 2% margin, at 80% confidence."
    assert abs(row.change) < row.same_bound <= row.margin < row.change_high


def test_host_work_in_the_launcher_hides_no_change(judge):
    assert judge(sort(20e-6, 0, 330e-6), sort(22e-6, 1, 330e-6)).status == "SLOW"
