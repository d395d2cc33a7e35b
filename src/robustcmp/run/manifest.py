"""A run folder's record of what was asked, what has run, and how it is judged."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from robustcmp.compare.calibration.profile_format import profile_digest, profile_json, read_profile
from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.pairing.policies import to_policies
from robustcmp.compare.pairing.states import DeviceChoice
from robustcmp.compare.request import Request
from robustcmp.compare.stored.report import StoredSettings, to_settings
from robustcmp.errors import RobustcmpError
from robustcmp.model.renames import Renames
from robustcmp.model.settings import Settings
from robustcmp.readers.inputs import MANIFEST
from robustcmp.run.duet import Schedule
from robustcmp.run.experiment import SIDES, Commands, Experiment, SideName
from robustcmp.run.workspace import MAX_ROUNDS, FolderLayout, RoundOptions
from robustcmp.stats.sequential import MAX_ANALYSES
from robustcmp.support.files import write_atomically
from robustcmp.support.formats import Format, convert
from robustcmp.support.variables import mask_script, respell

RUN_FOLDER = FolderLayout(
    "run", MANIFEST, ("noise-*.json", "round-*", "programs"), ("worktree-ref", "worktree-cmp")
)

# A program of a suite may exist on one side only.
_OwnCommands = Annotated[dict[SideName, list[str]], Meta(min_length=1)]
_RoundNumber = Annotated[int, Meta(gt=0, le=MAX_ANALYSES)]
# A manifest may come from anyone, so a program's name must not lead out of the folder.
_ProgramName = Annotated[str, Meta(pattern=r"(?s)^(?!/|(.*/)?\.\.(/|$))")]


@dataclass(frozen=True, slots=True)
class Failure:
    side: SideName
    fault: str  # It follows the program's title, as "failed with status 7" does.


@dataclass(slots=True)
class PairedRun:
    """One process for each side. A program's round has at most one such run of each schedule."""

    round: _RoundNumber
    commands: _OwnCommands  # The sides start in this order.
    schedule: Schedule = Schedule.INTERLEAVED
    states: list[str] = field(default_factory=list)  # It was run for the rows of these titles.
    # Only a side that finished has one.
    seconds: dict[SideName, float] = field(default_factory=dict)
    failure: Failure | None = None
    threaded: list[str] = field(default_factory=list)  # These states used several threads.

    @property
    def is_finished(self) -> bool:
        return all(side in self.seconds for side in self.commands)

    @property
    def has_ended(self) -> bool:
        return self.is_finished or self.failure is not None

    @property
    def total_seconds(self) -> float:
        """The two sides of a duet share their time."""
        combine = max if self.schedule is Schedule.DUET else sum
        return float(combine([0.0, *self.seconds.values()]))


@dataclass(slots=True)
class ProgramPair:
    """One program as each side has it, and its runs so far."""

    name: _ProgramName  # It is empty outside a suite.
    file: str  # Its rows carry this name, such as reduce.json.
    commands: _OwnCommands
    runs: list[PairedRun] = field(default_factory=list)
    ref_file: str = ""  # If it was renamed, the reference side calls it this.

    @property
    def is_paired(self) -> bool:
        return len(self.commands) == len(SIDES)

    def result_path(self, folder: Path, run: PairedRun, side: str) -> Path:
        own = folder / "programs" / self.name if self.name else folder
        suffix = "-duet" if run.schedule is Schedule.DUET else ""
        return own / f"round-{run.round:02}" / f"{side}{suffix}.json"

    def named(self, message: str) -> str:
        return f"{self.name}: {message}" if self.name else message

    def respelled(self, old: Experiment, new: Experiment) -> Self:
        """A copy with variables masked or unmasked, as they are in `new`."""

        def each(commands: dict[str, list[str]]) -> dict[str, list[str]]:
            return {
                side: respell(words, old.words_of(side), new.words_of(side))
                for side, words in commands.items()
            }

        runs = [replace(run, commands=each(run.commands)) for run in self.runs]
        return replace(self, commands=each(self.commands), runs=runs)

    def reopen(self) -> None:
        """A run that failed is to be tried again, and one that never began is planned afresh."""
        for last in self.runs[-1:]:
            if last.schedule is Schedule.INTERLEAVED:
                last.failure = None
            if not last.seconds and not last.failure:
                self.runs.pop()


@dataclass(slots=True)
class Manifest:
    folder: Path
    experiment: Experiment
    request: Request
    max_rounds: int = MAX_ROUNDS
    duet: bool = True  # The two sides of a CPU-only row may be measured at once.
    warnings: list[str] = field(default_factory=list)
    is_out_of_time: bool = False
    programs: list[ProgramPair] = field(default_factory=list)
    trace: bool = True  # Changed rows are traced.
    trace_failure: str | None = None

    @property
    def runs(self) -> list[PairedRun]:
        return [run for program in self.programs for run in program.runs]

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def complete(self, asked: Request) -> Request:
        """`asked`, with the run's own options wherever it names none, and the renames of both."""
        own = self.request
        given = {name: getattr(asked.settings, name) for name in asked.given}
        if "margin_time" in given:
            given["margin_time_is_explicit"] = asked.settings.margin_time_is_explicit
        profile = asked.profile or own.profile
        given["noise_profile"] = profile_digest(profile) if profile else None
        devices = asked.devices if asked.devices.is_explicit else own.devices
        ignore_models = asked.devices.ignore_models or own.devices.ignore_models
        return asked._replace(
            settings=replace(own.settings, **given),
            selection=asked.selection or own.selection,
            renames=own.renames.joined(asked.renames),
            policies=asked.policies or own.policies,
            devices=replace(devices, ignore_models=ignore_models),
            profile=profile,
        )

    def resume(self, experiment: Experiment, request: Request) -> None:
        """`experiment` is the stored one as it was asked again, with its variables' values."""
        self.programs = [one.respelled(self.experiment, experiment) for one in self.programs]
        self.experiment = replace(experiment, secrets=self.experiment.secrets)
        self.request = self.complete(request)
        self.is_out_of_time = False
        for program in self.programs:
            program.reopen()

    def adopt(self, options: RoundOptions | Self) -> None:
        self.max_rounds = int(options.max_rounds or self.max_rounds)
        self.duet = self.duet if options.duet is None else options.duet
        self.trace = self.trace if options.trace is None else options.trace

    def save(self) -> None:
        request, selection = self.request, self.request.selection
        if request.profile:
            path = _profile_path(self.folder, request.settings)
            if not path.exists():
                write_atomically(path, profile_json(request.profile))
        masked = self.experiment.masked()
        scopes = [[name, [one.spec for one in axes]] for name, axes in selection.scopes]
        document = {
            "recipe": asdict(masked),
            "settings": asdict(request.settings),
            "filters": {
                "benchmarks": scopes,
                "axes": [one.spec for one in selection.axes],
                "files": selection.files,
                "rename": request.renames.names,
                "ignore_axes": request.renames.ignored_axes,
                "policies": [policy.table() for policy in request.policies],
            },
            "devices": asdict(request.devices),
            "max_rounds": self.max_rounds,
            "duet": self.duet,
            "trace": self.trace,
            "trace_failure": self.trace_failure,
            "warnings": self.warnings,
            "is_out_of_time": self.is_out_of_time,
            "programs": [asdict(one.respelled(self.experiment, masked)) for one in self.programs],
        }
        write_atomically(self.folder / MANIFEST, FORMAT.to_json(document))

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = FORMAT.read(folder / MANIFEST)
        with FORMAT.reading(folder / MANIFEST):
            request = _request(folder, stored)
        return cls(
            folder,
            stored.recipe,
            request,
            stored.max_rounds,
            stored.duet,
            stored.warnings,
            stored.is_out_of_time,
            stored.programs,
            stored.trace,
            stored.trace_failure,
        )


class _StoredFilters(Struct):
    benchmarks: list[tuple[str, list[str]]]
    axes: list[str]
    files: list[str] = []
    rename: dict[str, str] = {}
    ignore_axes: list[str] = []
    policies: list[dict[str, Any]] = []


class _StoredManifest(Struct):
    recipe: Experiment
    settings: StoredSettings
    filters: _StoredFilters
    devices: DeviceChoice
    max_rounds: _RoundNumber
    duet: bool
    warnings: list[str]
    is_out_of_time: bool
    programs: list[ProgramPair]
    trace: bool = True
    trace_failure: str | None = None


class _RoundOfVersion1(Struct):
    commands: Commands
    seconds: dict[SideName, float]


class _ManifestVersion1(Struct):
    """The fields that version 2 moved: there was one program, and no duets."""

    recipe: Experiment
    file: str
    rounds: Annotated[list[_RoundOfVersion1], Meta(max_length=MAX_ANALYSES)]


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    old = convert(document, _ManifestVersion1)
    runs = [
        PairedRun(number, one.commands, seconds=one.seconds)
        for number, one in enumerate(old.rounds, 1)
    ]
    program = ProgramPair("", old.file, old.recipe.commands, runs)
    return document | {"duet": True, "programs": [asdict(program)]}


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Version 2 kept the values of variables."""
    old = convert(document, _StoredManifest)
    recipe = old.recipe.with_digest().masked()
    programs = [program.respelled(old.recipe, recipe) for program in old.programs]
    for run in (run for program in programs for run in program.runs):
        run.failure = run.failure and replace(run.failure, fault=mask_script(run.failure.fault))
    return document | {"recipe": asdict(recipe), "programs": list(map(asdict, programs))}


FORMAT = Format(
    "robustcmp-run-folder", 3, "run folder", _StoredManifest, [_from_version_1, _from_version_2]
)


def _request(folder: Path, stored: _StoredManifest) -> Request:
    settings, filters = to_settings(stored.settings), stored.filters
    profile = read_profile(_profile_path(folder, settings)) if settings.noise_profile else None
    try:
        return Request(
            settings=settings,
            selection=Selection.parse(filters.benchmarks, filters.axes, filters.files),
            renames=Renames.parse(filters.rename, filters.ignore_axes),
            policies=to_policies(filters.policies),
            devices=stored.devices,
            profile=profile,
        )
    except RobustcmpError as error:
        raise ValueError(str(error)) from None


def _profile_path(folder: Path, settings: Settings) -> Path:
    return folder / f"noise-{int(settings.noise_profile or '', 16):016x}.json"
