"""Which rows may be measured at once on one core, and what is made of such rounds."""

from dataclasses import replace
from itertools import chain, repeat

import numpy as np
import pytest

from robustcmp.judge.evidence import Prior
from robustcmp.model.measurements import Measurement, State, Summary
from robustcmp.model.settings import Settings
from robustcmp.run.duet import Schedule
from robustcmp.run.rounds import RowProgress

TIME_SLICE = 4e-3


def host_run(microseconds, interrupted=0.0):
    """`interrupted` is the share of samples that take a time slice longer."""
    times = microseconds * 1e-6 * np.random.default_rng(0).normal(1, 0.01, 200)
    times[: round(interrupted * len(times))] += TIME_SLICE
    summary = Summary(len(times), times.mean(), times.std())
    return Measurement(State("call", "", None, (), cpu=summary), "cpu", summary, times=times)


def after(first, *duets):
    progress = RowProgress(Settings(), Prior(), 20)
    progress.add(1, *first)
    for number, sides in enumerate(duets, 2):
        progress.add(number, *sides, Schedule.DUET)
    return progress


def test_only_short_cpu_samples_whose_stalls_did_not_change_suit_a_duet():
    short = host_run(100)
    on_gpu = replace(short, state=short.state._replace(device=0))
    assert after((short, host_run(110))).suits_duet
    assert after((host_run(100, 0.02), host_run(101, 0.02))).suits_duet
    for other in host_run(1300), host_run(100, 0.02), replace(short, times=None), on_gpu:
        assert not after((short, other)).suits_duet


def test_duets_are_not_pooled_with_the_interleaved_round():
    first, duet = (host_run(100), host_run(101)), (host_run(100), host_run(105))
    assert after(first, duet).verdict().schedule == "in_turn"
    verdict = after(first, *[duet] * 4).verdict()
    assert (verdict.status, verdict.schedule, len(verdict.cmp.run_times)) == ("SLOW", "duet", 4)
    assert verdict.cmp.time / verdict.ref.time == pytest.approx(1.05)


def test_the_first_duet_already_lowers_the_forecast():
    first, duet = (host_run(100), host_run(101)), (host_run(100), host_run(100))
    assert after(first, duet).rounds_needed < after(first).rounds_needed / 2


def test_preempted_samples_change_neither_the_time_nor_the_shape():
    duet = host_run(500, 0.05), host_run(500, 0.28)
    verdict = after((host_run(500), host_run(520)), *[duet] * 6).verdict()
    assert verdict.status == "SAME"
    assert verdict.cmp.time == pytest.approx(500e-6, rel=0.002)


@pytest.mark.parametrize(
    "shared", [host_run(100, 0.4), host_run(400)], ids=["preempted", "threads"]
)
def test_a_row_that_sharing_a_core_distorts_goes_back_to_interleaved_rounds(shared):
    first, duet = (host_run(100), host_run(104)), (shared, shared)
    assert after(first, duet).suits_duet
    progress = after(first, duet, duet)
    assert (progress.suits_duet, progress.verdict().status) == (False, "AMBG")
    assert "interleaved rounds, as sharing a core distorted" in progress.verdict().message


def rounds_as_asked(interleaved, duet):
    """Each round has the schedule that the row asks for; `interleaved` gives those in order."""
    pairs = chain(interleaved, repeat(interleaved[-1]))
    progress = after(tuple(map(host_run, next(pairs))))
    for number in range(2, 21):
        if progress.is_settled or progress.is_repeated_alarm:
            break
        if progress.suits_duet:
            progress.add(number, *map(host_run, duet), Schedule.DUET)
        else:
            progress.add(number, *map(host_run, next(pairs)))
    return progress.verdict()


@pytest.mark.parametrize(
    ("interleaved", "status"), [((65, 100), "SLOW"), ((80, 100), "SLOW"), ((100, 65), "FAST")]
)
def test_a_change_in_threads_that_one_core_hides_is_found(interleaved, status):
    verdict = rounds_as_asked([interleaved], duet=(100, 100))
    assert (verdict.status, verdict.schedule) == (status, "in_turn")
    assert "sharing one core gave another change" in verdict.message


def test_duets_count_again_once_the_interleaved_rounds_agree():
    verdict = rounds_as_asked([(100, 140), (100, 97), (100, 104)], duet=(100, 100))
    assert (verdict.status, verdict.schedule) == ("SAME", "duet")
