"""Score what the scoreboard does not: doubled times, two machines, profiles and no sidecars.

    python -m evaluation.accuracy.beyond

Exits 1 if a target is missed.
"""

import itertools
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack

from evaluation.accuracy import score
from evaluation.common import (
    ARCHIVES,
    KINDS,
    SCORED,
    four_figures,
    narrowed,
    reduced,
    share,
    tally,
    target,
    unpacked,
)
from robustcmp.judge.evidence import Prior, centre_sides
from robustcmp.judge.runs import Basis

PROFILE_RUNS = 8
SCALED_PAIRS = 4  # So many pairs of each suite on each host get their times multiplied.
TOLD = Prior(different_machines=True)


def scaled(case: score.Case, factor: float, name: str, number: int) -> score.Case:
    """The case as it would be had the compare side taken `factor` times as long."""
    (run,) = case.cmp
    folder = run.parents[1] / "scaled" / name / str(number)
    copy = score.scaled_copy(run, folder, dict.fromkeys(case.truth, factor))
    return score.Case(case.ref, [copy], dict.fromkeys(case.truth, (name, factor - 1)))


def of_class(cases: list[score.Case], name: str) -> list[score.Case]:
    return [case for case in cases if {kind for kind, _ in case.truth.values()} == {name}]


def first_of_each_pairing(cases: list[score.Case]) -> list[score.Case]:
    groups = itertools.groupby(cases, lambda case: (case.ref[0].parents[1], case.cmp[0].parents[1]))
    return [case for _, group in groups for case in itertools.islice(group, SCALED_PAIRS)]


def doubled(cases: list[score.Case]) -> Iterator[bool]:
    chosen = first_of_each_pairing(of_class(cases, "unchanged"))
    counts = tally(scaled(case, 2, "doubled", number) for number, case in enumerate(chosen))
    for kind in KINDS:
        own = counts["doubled", kind]
        title = f"doubled {kind} are SLOW, of {own['rows']} rows"
        if kind in ("kernels", "operations"):
            yield target(title, share(own, "caught"), ">=", 99)
        else:
            print(f"{title:66} {share(own, 'caught'):6.2f}%")


def two_machines(archive: str, cases: list[score.Case]) -> Iterator[bool]:
    pairings = of_class(cases, "other machine")
    for title, prior in ("told", TOLD), ("not told", Prior()):
        counts = tally(pairings, lambda case, key, prior=prior: prior)["other machine", None]
        print(
            f"{archive}, two machines, {title}: {share(counts, 'alarm'):.2f}% alarms, "
            f"{share(counts, 'same'):.1f}% same"
        )
    chosen = first_of_each_pairing(pairings)
    slower = [scaled(case, 1.25, "quarter", number) for number, case in enumerate(chosen)]
    own = tally(slower, lambda case, key: TOLD)["quarter", "kernels"]
    title = f"a kernel a quarter slower is still caught, of {own['rows']} rows"
    yield target(title, share(own, "caught"), ">=", 99)


def profile_of_other_runs(case: score.Case, key: score.Key) -> Prior:
    """What `calibrate` learns from other unchanged runs on the same card, if they hold no step."""
    suite, used = case.ref[0].parents[1], (*case.ref, *case.cmp)
    others = [path for path in sorted(suite.glob("base-*/run.json")) if path not in used]
    rng = random.Random(" ".join(path.parent.name for path in used))
    chosen = rng.sample(others, min(PROFILE_RUNS, len(others)))
    runs = [run for path in chosen if (run := reduced(path).get(key))]
    return Prior(centre_sides([runs], Prior())[0].spread)


def with_profiles(archive: str, cases: list[score.Case]) -> Iterator[bool]:
    counts = tally(cases, profile_of_other_runs)
    print(four_figures("with a profile", counts["unchanged", None], counts["changed", None]))
    for kind, outcome, relation, limit in score.TARGETS.get(archive, ()):
        if kind in ("unchanged", "changed"):
            title = f"with a profile: {kind} {outcome}"
            yield target(title, share(counts[kind, None], outcome), relation, limit)


def by_kind_and_basis(cases: list[score.Case]) -> None:
    counts = tally(cases)
    for kind in (*KINDS, None):
        if counts["unchanged", kind]:
            print(four_figures(kind or "all", counts["unchanged", kind], counts["changed", kind]))
    counts = tally(cases, basis=Basis.QUARTILES)
    print(four_figures("quartiles only", counts["unchanged", None], counts["changed", None]))


def main() -> int:
    met: list[bool] = []
    with ExitStack() as stack:
        cases = {
            archive: list(score.whole_file_cases(stack.enter_context(unpacked(archive))))
            for archive in ARCHIVES
        }
        for archive, own in cases.items():
            print(f"\n{archive}")
            by_kind_and_basis(narrowed(own))
            met += with_profiles(archive, narrowed(own))
            if archive in SCORED:
                met += two_machines(archive, own)
        print("\nAll archives")
        met += doubled(list(itertools.chain(*cases.values())))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
