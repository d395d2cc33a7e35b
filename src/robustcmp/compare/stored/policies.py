"""[[policy]] tables, as a configuration and a run folder hold them."""

from argparse import ArgumentTypeError
from typing import Any

from robustcmp.compare.pairing.axes import parse_filters
from robustcmp.compare.pairing.patterns import suggest
from robustcmp.compare.pairing.policies import Policy, Terms
from robustcmp.errors import RobustcmpError
from robustcmp.model.options import MARGIN_SHARE, SECONDS, SWITCH, Domain, texts
from robustcmp.support import quantities

_CHOICES = ("file", "benchmark", "axes")
_TERMS = {
    "margin": MARGIN_SHARE,
    "margin_time": SECONDS,
    "ignore": SWITCH,
    "accept": MARGIN_SHARE,
    "reason": Domain("text", lambda value: isinstance(value, str), str),
}


def to_policies(tables: object) -> tuple[Policy, ...]:
    if tables is None:
        return ()
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise RobustcmpError("each policy is a table under [[policy]], with double brackets")
    policies = []
    for number, table in enumerate(tables, 1):
        try:
            policies.append(_policy(table))
        except RobustcmpError as error:
            raise RobustcmpError(f"policy {number}: {error}") from None
    return tuple(policies)


def _policy(table: dict[str, Any]) -> Policy:
    for key, value in table.items():
        if key not in (known := (*_CHOICES, *_TERMS)):
            raise RobustcmpError(f"has the unknown key {key!r}{suggest(key, known)}")
        if value in ([], {}):  # it would choose every state
            raise RobustcmpError(f"{key} is empty")
    terms = {key: _term(key, value) for key, value in table.items() if key in _TERMS}
    if not terms.keys() - {"reason"}:
        raise RobustcmpError("sets none of margin, margin_time, ignore and accept")
    return Policy(
        texts("file", table.get("file")),
        texts("benchmark", table.get("benchmark")),
        parse_filters(_axis_specs(table.get("axes"))),
        Terms(**terms),
    )


def _term(key: str, value: object) -> Any:
    if key != "accept":
        return _TERMS[key].checked(key, value)
    # A bare 8 more likely means 8% than 800%, yet memory may well be allowed to double.
    try:
        if isinstance(value, str) and value.strip().endswith("%"):
            return round(quantities.percent(value), 12)
        return _TERMS[key].checked(key, value)
    except (ArgumentTypeError, RobustcmpError):
        raise RobustcmpError(
            f'accept must be a fraction below 1, such as 0.08, or a text such as "150%", '
            f"not {value!r}"
        ) from None


def _axis_specs(axes: object) -> tuple[str, ...]:
    """Filters as -a takes them; or a table from each axis to its value, values or range."""
    if not isinstance(axes, dict):
        return texts("axes", axes)
    specs = []
    for name, wanted in axes.items():
        values = wanted if isinstance(wanted, list) else [wanted]
        if not all(isinstance(value, str | int | float) for value in values):
            raise RobustcmpError(f"axes.{name} must be a value or a list of values, not {wanted!r}")
        text = ",".join(
            str(value).lower() if isinstance(value, bool) else str(value) for value in values
        )
        specs.append(f"{name}=[{text}]" if len(values) != 1 else f"{name}={text}")
    return tuple(specs)
