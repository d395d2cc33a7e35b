"""The pairs of one program that a request chooses, and the states that are left over."""

from collections.abc import Iterable, Sequence
from functools import partial

from robustcmp.compare.pairing import checks
from robustcmp.compare.pairing.filters import Catalogue, Selection
from robustcmp.compare.pairing.policies import Terms, covering, terms_of
from robustcmp.compare.pairing.states import Pair, Single, keys_in, match_states
from robustcmp.compare.pairing.work import work_warnings
from robustcmp.compare.partial import PartialOutcome
from robustcmp.compare.request import Request
from robustcmp.model.measurements import Result, State, is_time
from robustcmp.model.renames import NO_TRANSLATION, Translation
from robustcmp.model.rows import Unmatched


def pair_states(
    file: str, ref: Sequence[Result], cmp: Sequence[Result], request: Request, part: PartialOutcome
) -> list[Pair]:
    """The chosen pairs, each with the terms of its policies. All else goes to `part`."""
    checks.require_listed(ref, request.devices.ref)
    checks.require_listed(cmp, request.devices.cmp)
    translation = request.renames.between(keys_in(ref), keys_in(cmp))
    ignored_axes = request.renames.ignored_axes
    pairs, singles = match_states(ref, cmp, request.devices, translation, ignored_axes)
    part.used |= translation.used
    chosen = singles
    if request.selection or request.policies or ignored_axes:
        catalogue = catalogue_of(ref, translation) | catalogue_of(cmp)
        part.catalogue |= catalogue
        part.used |= {axis.name for _, axis in catalogue if axis and axis.name in ignored_axes}
        terms = partial(_terms, file, request.selection.among(catalogue), request, part)
        pairs = [one._replace(terms=own) for one in pairs if (own := terms(one))]
        chosen = [one for one in singles if terms(one.state)]
    part.warnings += checks.device_warnings(pairs, request.devices)
    part.warnings += work_warnings(file, pairs)
    part.has_batch_times |= any(one.ref[0].state.batch and one.cmp[0].state.batch for one in pairs)
    part.unmatched += [_unmatched(file, one, request.settings.timing) for one in chosen]
    if chosen and ref and cmp:
        from robustcmp.compare.pairing.suggestions import (
            for_states,  # most comparisons pair every state
        )

        wanted = {one.state.benchmark for one in chosen}
        part.suggestions.update(for_states(singles, wanted, cmp[0], ignored_axes))
    return pairs


def catalogue_of(runs: Iterable[Result], translation: Translation = NO_TRANSLATION) -> Catalogue:
    keys = map(translation, keys_in(runs))
    return {(key.benchmark, axis) for key in keys for axis in (None, *key.axes)}


def _terms(
    file: str, selection: Selection, request: Request, part: PartialOutcome, state: Pair | State
) -> Terms | None:
    """None for a state that a filter or a policy leaves out."""
    policies = covering(request.policies, file, state.benchmark, state.axes)
    part.used.update(policies)
    if not selection.accepts(state.benchmark, state.axes):
        return None
    terms = terms_of(policies)
    part.ignored += bool(terms.ignore)
    return None if terms.ignore else terms


def _unmatched(file: str, single: Single, timing: str) -> Unmatched:
    side, state, lacks, message = single
    summary = state.sampled_summary(timing) or getattr(state, timing)
    is_measured = state.skip_reason is None and summary is not None and summary.size != 0
    return Unmatched(
        side=side,
        file=file,
        benchmark=state.benchmark,
        state=state.name,
        device=state.device,
        message=message,
        lacks=lacks,
        timed=is_measured and is_time(summary.median or summary.mean),
    )
