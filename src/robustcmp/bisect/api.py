"""`robustcmp.bisect`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from robustcmp.bisect.document import document_of
from robustcmp.bisect.export import to_json
from robustcmp.bisect.hunt import hunt
from robustcmp.bisect.outcome import BisectOutcome
from robustcmp.compare.pairing.filters import Benchmarks
from robustcmp.compare.requests import make_request
from robustcmp.output.document import Medium
from robustcmp.run.plan import HANG_AFTER, Command, Plan
from robustcmp.support.paths import PathLike


@dataclass(frozen=True, kw_only=True, repr=False)
class Bisection(BisectOutcome):
    """What `bisect` found. It cannot be changed."""

    def render(self) -> str:
        """GitHub Markdown that also lines up in a terminal."""
        return "".join(document_of(self).render(Medium()))

    def to_json(self) -> str:
        """Strict JSON, as `robustcmp bisect --format json` writes it."""
        return to_json(self)

    def __repr__(self) -> str:
        return f"<Bisection: {self.headline}>"


def bisect(
    good: str,
    bad: str,
    command: Command | None = None,
    *,
    out: PathLike,
    build: str | None = None,
    arguments: str | Sequence[PathLike] = (),
    programs: str | Sequence[str] = (),
    budget: float | None = None,
    max_rounds: int | None = None,
    hang_after: float = HANG_AFTER,
    resume: bool = False,
    duet: bool | None = None,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    rename: Mapping[str, str] | str | Sequence[str] = (),
    ignore_axes: str | Sequence[str] = (),
    ref_devices: Sequence[int] | None = None,
    cmp_devices: Sequence[int] | None = None,
    ignore_devices: bool = False,
    preset: str | None = None,
    config: PathLike | None = None,
    timing: str | None = None,
    margin: float | None = None,
    margin_time: float | None = None,
    confidence: float | None = None,
    same_confidence: float | None = None,
    seed: int | None = None,
    noise: PathLike | None = None,
) -> Bisection:
    """Find the commits of the current repository that changed a benchmark's times.

    The keywords are those of `run`. `budget` holds for all steps together, and `max_rounds` for
    each of them.

    Args:
        good: The older revision.
        bad: The newer revision, whose first parents are searched.
        command: The program and its arguments, as it is run in each commit's worktree.

    Raises:
        RobustcmpError: On bad options, or if one of the two ends does not build or run.
    """
    request = make_request(locals())
    plan = Plan(
        ref_command=command,
        cmp_command=command,
        out=Path(out),
        arguments=arguments,
        programs=[programs] if isinstance(programs, str) else programs,
        git=(good, bad),
        build=build,
        budget=budget,
        max_rounds=max_rounds,
        hang_after=hang_after,
        resume=resume,
        duet=duet,
    )
    outcome = hunt(plan, request)
    return Bisection(**{part.name: getattr(outcome, part.name) for part in fields(outcome)})
