"""pytest-benchmark's JSON: for each test, the statistics of its rounds and perhaps the rounds."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import AxisValue, Host, Result, State, Summary, Timed
from robustcmp.readers.inline import averaged_state, counters, summarise
from robustcmp.readers.names import distinct_axes, typed_axis
from robustcmp.readers.values import (
    Parts,
    as_date,
    as_list,
    as_number,
    as_numbers,
    as_optional_text,
    as_text,
    as_whole,
)
from robustcmp.support.files import load_json

_NO_COMMIT = ("unversioned", "unknown")
_OPTIONS = ("timer", "disable_gc", "warmup")
_OPAQUE = "UNSERIALIZABLE["  # It starts an object's repr, which often holds an address.
_LONGEST_LABEL = 60


def recognises(root: Mapping[str, Any]) -> bool:
    return {"machine_info", "benchmarks"} <= root.keys()


def read(path: Path, root: Mapping[str, Any]) -> Result:
    with Parts(path, "the benchmark list") as parts:
        tests = as_list(root["benchmarks"])
        failures, states = _failures(path), []
        for test in tests:
            name = _benchmark_name(test)
            parts.current = f"benchmark {name!r}"
            state = _state(name, test)
            if error := failures.get(_junit_name(test)):
                state = State(state.benchmark, state.name, None, state.axes, error, error)
            states.append(state)
        parts.current = "the machine or commit"
        commit = as_optional_text((root.get("commit_info") or {}).get("id"))
        return Result(
            path=path,
            tool="pytest-benchmark",
            sampling_advice="record with --benchmark-json or --benchmark-save-data",
            devices={},
            states=tuple(states),
            host=_host(root.get("machine_info") or {}),
            commit=None if commit in _NO_COMMIT else commit,
            is_edited=(root.get("commit_info") or {}).get("dirty") is True,
            date=as_date(root.get("datetime")),
        )


def junit_path(result: Path) -> Path:
    """The JSON keeps a test that failed after its timed call, and only this report can tell."""
    return result.with_name(f"{result.name}.junit.xml")


def holds_every_failure(result: Path) -> bool:
    """Whether tests failed, and each of them is a state of the result that says so."""
    failures = _failures(result)
    return bool(failures) and failures.keys() <= set(
        map(_junit_name, load_json(result)["benchmarks"])
    )


def _failures(result: Path) -> dict[str, str]:
    """The message of each test that failed, even if that was expected, by its name in JUnit."""
    if not (path := junit_path(result)).is_file():
        return {}
    try:
        cases = ElementTree.parse(path).iter("testcase")
    except (OSError, ElementTree.ParseError) as error:
        raise RobustcmpError(f"{path}: cannot be read: {error}") from None
    return {
        f"{case.get('classname')}.{case.get('name')}": " ".join(
            (part.get("message") or "the test failed").split()
        )
        for case in cases
        for part in case
        if part.tag in ("failure", "error") or part.get("type") == "pytest.xfail"
    }


def _junit_name(test: Mapping[str, Any]) -> str:
    path, bracket, parameters = as_text(test.get("fullname") or test["name"]).partition("[")
    file, *names = path.split("::")
    return ".".join([file.removesuffix(".py").replace("/", "."), *names]) + bracket + parameters


def _benchmark_name(test: Mapping[str, Any]) -> str:
    """The test's file, class and function, since another file may have a test of the same name."""
    name = as_text(test["name"])
    return as_text(test.get("fullname") or name).removesuffix(name) + name.partition("[")[0]


def _state(benchmark: str, test: Mapping[str, Any]) -> State:
    identifier = as_text(test["name"]).partition("[")[2].removesuffix("]")
    axes = _axes(test.get("params") or {}, identifier)
    options = test.get("options") or {}
    return averaged_state(benchmark, axes, _times(test["stats"]))._replace(
        metrics=counters([test.get("extra_info") or {}]),
        options=tuple(
            (name, as_text(options[name]).lower())
            for name in _OPTIONS
            if options.get(name) is not None
        ),
    )


def _times(stats: Mapping[str, Any]) -> Timed:
    if rounds := as_numbers(stats.get("data"), "a round's time"):
        return summarise(rounds)

    def stated(name: str) -> float | None:
        return None if stats.get(name) is None else as_number(stats[name], name)

    size, mean = as_whole(stats["rounds"], "rounds"), as_number(stats["mean"], "mean")
    stdev = stated("stddev") if size > 1 else None  # It is written as 0 for one round.
    relative = stdev / mean if stdev is not None and mean else None
    rest = map(stated, ("min", "max", "q1", "median", "q3", "iqr"))
    return Timed(Summary(max(size, 0), mean, stdev, relative, *rest))


def _axes(params: Mapping[str, Any], identifier: str) -> tuple[AxisValue, ...]:
    """The parameters by name. An object goes by its part of the test's id, as pytest shows it."""
    pieces = identifier.split("-") if identifier else []
    if not params:
        return distinct_axes(typed_axis(f"arg{at}", piece) for at, piece in enumerate(pieces))
    labels = {as_text(name): _label(value, identifier) for name, value in params.items()}
    axes = [typed_axis(name, label) for name, label in labels.items() if label is not None]
    whole = rest = f"-{identifier}-"
    for axis in sorted(axes, key=lambda axis: -len(axis.label)):
        rest = rest.replace(f"-{axis.label}-", "-", 1)
    if objects := sorted(name for name, label in labels.items() if label is None):
        axes.append(typed_axis("+".join(objects), rest[1:-1] or identifier))

    def place(axis: AxisValue) -> tuple[float, str]:
        found = whole.find(f"-{axis.label}-")
        return math.inf if found < 0 else found, axis.name

    return distinct_axes(sorted(axes, key=place))


def _label(value: Any, identifier: str) -> str | None:
    """A parameter as text, or None if it is an object or too long to read."""
    if isinstance(value, list | dict):
        value = json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    elif isinstance(value, float) and value.is_integer() and str(value) not in identifier:
        value = int(value)  # Another tool may have saved 1000 as 1000.0.
    text = str(value)
    return None if _OPAQUE in text or len(text) > _LONGEST_LABEL else as_text(text)


def _host(machine: Mapping[str, Any]) -> Host:
    cpu = machine.get("cpu") or {}
    return Host(
        name=as_optional_text(machine.get("node")),
        cpu=as_optional_text(cpu.get("brand_raw") or cpu.get("brand")),
    )
