"""What robustcmp offers to programs and scripts, one fact a line.

On a release, add to the record: python tests/project/surface.py > tests/project/released/COMMIT.txt
"""

import argparse
import dataclasses
import enum
import inspect
import json
import tomllib
import typing
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from unittest import mock

import robustcmp
from robustcmp import cli

ROOT = Path(__file__).parents[2]


def facts():
    report = robustcmp.compare(ROOT / "examples/ref", ROOT / "examples/cmp")
    seen = set()
    for name in robustcmp.__all__:
        yield f"name {name}"
        yield from _python_facts(name, getattr(robustcmp, name), seen)
    for command in _parser(cli.main, [])._actions[-1].choices:
        yield from _command_facts(f"robustcmp {command}", _parser(cli.main, [command]))
    yield from _command_facts("nvbench-compare-robust", _parser(cli.compare_robust, []))
    yield from _command_facts("nvbench-compare-legacy", _parser(cli.compare_legacy, []))
    for column in report.to_arrow().schema:
        yield f"column {column.name} {column.type}"
    yield from _key_facts("report", json.loads(report.to_json()))
    with redirect_stdout(StringIO()) as config:
        cli.main(["compare", "--dump-config", "--noise", "noise.json"])
    yield from _key_facts("config", tomllib.loads(config.getvalue()))


def _python_facts(name, thing, seen):
    if inspect.isfunction(thing):
        yield from _parameter_facts(name, thing)
    elif inspect.isclass(thing) and thing not in seen:
        seen.add(thing)
        yield from _class_facts(name, thing, seen)


def _class_facts(name, kind, seen):
    if issubclass(kind, enum.Enum):
        yield from (f"member {name}.{member.name} = {member.value}" for member in kind)
    if not dataclasses.is_dataclass(kind):
        return
    yield from _parameter_facts(name, kind)
    for attribute in sorted({*dir(kind), *(field.name for field in dataclasses.fields(kind))}):
        method = getattr(kind, attribute, None)
        # The classes that a report merely holds are data: only their attributes are public.
        if not attribute.startswith("_") and (name in robustcmp.__all__ or not callable(method)):
            yield f"attribute {name}.{attribute}"
            if inspect.isfunction(method):
                yield from _parameter_facts(f"{name}.{attribute}", method)
    for field in dataclasses.fields(kind):
        for inner in (field.type, *typing.get_args(field.type)):
            if dataclasses.is_dataclass(inner) and not field.name.startswith("_"):
                yield from _python_facts(inner.__name__, inner, seen)


def _parameter_facts(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self" or parameter.name.startswith("_"):
            continue
        yield f"parameter {name}({parameter.name})"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"position {name}({parameter.name}) {place}"
        if parameter.default is parameter.empty:
            yield f"required {name}({parameter.name})"
        else:
            yield f"optional {name}({parameter.name})"


def _parser(command, arguments):
    """The parser that prints a command's help."""
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        with suppress(SystemExit):
            command([*arguments, "--help"])
        return print_help.call_args.args[0]


def _command_facts(command, parser):
    for action in parser._actions:
        for flag in action.option_strings:
            yield f"flag {command} {flag}"
            yield from (f"choice {command} {flag} {choice}" for choice in action.choices or ())


def _key_facts(place, value):
    if isinstance(value, list) and value:
        yield from _key_facts(f"{place}[]", value[0])
    elif isinstance(value, dict) and not place.endswith(("axes", "axis_labels")):
        for key, inner in value.items():
            yield f"key {place}.{key}"
            yield from _key_facts(f"{place}.{key}", inner)


if __name__ == "__main__":
    print(*facts(), sep="\n")
