"""What a comparison is asked to do."""

from collections.abc import Collection
from typing import NamedTuple, Self

from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.pairing.policies import Overrides, Policy
from robustcmp.compare.pairing.states import DeviceChoice
from robustcmp.judge.evidence import Prior
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel
from robustcmp.judge.profile import Profile
from robustcmp.model.measurements import Measurement
from robustcmp.model.renames import Renames
from robustcmp.model.settings import Settings
from robustcmp.stats.estimate import NO_SPREAD, Spread


class Request(NamedTuple):
    """Every option of a comparison, checked and parsed."""

    settings: Settings = Settings()
    selection: Selection = Selection()
    renames: Renames = Renames()
    policies: tuple[Policy, ...] = ()
    devices: DeviceChoice = DeviceChoice()
    profile: Profile | None = None
    noise_model: NoiseModel = DEFAULT_MODEL
    sketches: bool = False  # Rows keep a sketch of their samples, and the paths to them.
    jobs: int = 1
    warnings: tuple[str, ...] = ()  # These concern the options themselves.
    given: frozenset[str] = frozenset()  # The user chose these settings. The rest are defaults.

    def under(self, overrides: Overrides) -> Self:
        """The request for a state to which policies give these overrides."""
        settings = overrides.settings(self.settings)
        return self if settings is self.settings else self._replace(settings=settings)

    def prior(
        self,
        file: str,
        occurrence: int,
        ref: Measurement,
        cmp: Measurement,
        disturbed: Collection[str] = (),
    ) -> Prior:
        """What is known of a pair's noise before its runs are read."""
        known, machine_range = NO_SPREAD, 0.0
        if self.profile:
            known = max(self.profile.spread(file, occurrence, side) for side in (ref, cmp))
        for past in ref.state.past_noise, cmp.state.past_noise:
            if past:
                known = Spread(past.squares, past.dof) if past.dof > known.dof else known
                machine_range += past.machine_range
        return Prior(
            known, self.noise_model, self.settings.different_machines, disturbed, machine_range
        )
