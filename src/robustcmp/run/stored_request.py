"""The filters, renames and policies of a request, as a run folder stores them."""

from dataclasses import replace
from typing import Any

from msgspec import Struct

from robustcmp.compare.pairing.filters import Selection
from robustcmp.compare.request import Request
from robustcmp.compare.stored.policies import to_policies
from robustcmp.errors import RobustcmpError
from robustcmp.model.renames import Renames


class StoredChoices(Struct):
    benchmarks: list[tuple[str, list[str]]]
    axes: list[str]
    files: list[str] = []
    rename: dict[str, str] = {}
    ignore_axes: list[str] = []
    policies: list[dict[str, Any]] = []


def choices_of(request: Request) -> dict[str, Any]:
    selection = request.selection
    return {
        "benchmarks": [[name, [one.spec for one in axes]] for name, axes in selection.scopes],
        "axes": [one.spec for one in selection.axes],
        "files": selection.files,
        "rename": request.renames.names,
        "ignore_axes": request.renames.ignored_axes,
        "policies": [policy.table() for policy in request.policies],
    }


def with_choices(request: Request, stored: StoredChoices) -> Request:
    """Raises ValueError if they are damaged."""
    try:
        return replace(
            request,
            selection=Selection.parse(stored.benchmarks, stored.axes, stored.files),
            renames=Renames.parse(stored.rename, stored.ignore_axes),
            policies=to_policies(stored.policies),
        )
    except RobustcmpError as error:
        raise ValueError(str(error)) from None


def inherit_choices(asked: Request, earlier: Request) -> Request:
    """`asked`, with the earlier filters and policies where it has none, and all the renames."""
    return replace(
        asked,
        selection=asked.selection or earlier.selection,
        renames=earlier.renames.joined(asked.renames),
        policies=asked.policies or earlier.policies,
    )
