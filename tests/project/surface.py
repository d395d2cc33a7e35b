"""What robustcmp offers to programs and scripts, one fact a line.

On a release, record it: python tests/project/surface.py > tests/project/released/VERSION.txt
"""

import argparse
import dataclasses
import enum
import inspect
import json
import re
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
    for name in robustcmp.__all__:
        yield f"name {name}"
        yield from _python_facts(name, getattr(robustcmp, name))
    for command in _parser(cli.main, [])._actions[-1].choices:
        yield from _command_facts(f"robustcmp {command}", _parser(cli.main, [command]))
    yield from _command_facts("nvbench-compare-robust", _parser(cli.compare_robust, []))
    yield from _command_facts("nvbench-compare-legacy", _parser(cli.compare_legacy, []))
    settings = robustcmp.compare(
        ROOT / "examples/ref", ROOT / "examples/cmp", rule="nvbench"
    ).settings
    yield from _attribute_facts("Report.settings.thresholds", type(settings.thresholds))
    for column in report.to_arrow().schema:
        yield f"column {column.name} {column.type}"
    yield from _key_facts("report", json.loads(report.to_json()))
    with redirect_stdout(StringIO()) as config:
        cli.main(["compare", "--dump-config", "--noise", "noise.json"])
    yield from _key_facts("config", tomllib.loads(config.getvalue()))


def _python_facts(name, thing):
    if inspect.isfunction(thing):
        yield from _parameter_facts(name, thing)
    elif isinstance(thing, enum.EnumType):
        yield from (f"member {name}.{member.name} = {member.value}" for member in thing)
    elif dataclasses.is_dataclass(thing):
        yield from _attribute_facts(name, thing)


def _attribute_facts(path, kind):
    """The class of an attribute is private, so its own attributes go by their path."""
    types = {field.name: field.type for field in dataclasses.fields(kind)}
    for name in sorted({*dir(kind), *types}):
        if name.startswith("_"):
            continue
        yield f"attribute {path}.{name}"
        member = getattr(kind, name, None)
        if inspect.isfunction(member):
            yield from _parameter_facts(f"{path}.{name}", member)
        elif getter := getattr(member, "fget", None) or getattr(member, "func", None):
            types[name] = getter.__annotations__.get("return")
        for inner in _records_in(types.get(name)):
            if inner.__name__ not in robustcmp.__all__ or f"{path}.{name}" == "History.findings":
                yield from _attribute_facts(f"{path}.{name}", inner)


def _records_in(annotation):
    if dataclasses.is_dataclass(kind := typing.get_origin(annotation) or annotation):
        return [kind]
    return [kind for inner in typing.get_args(annotation) for kind in _records_in(inner)]


def _parameter_facts(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self":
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


def manual_code():
    """All that the manual sets as code."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    return "\n".join(re.findall(r"```.*?```|`[^`]*`", text, re.DOTALL))


def documented():
    """The facts that users may rely on. `--help` shows every flag, but not every attribute."""
    shown = set(re.findall(r"\w+", manual_code()))
    for fact in dict.fromkeys(facts()):
        kind, _, path = fact.partition(" ")
        is_member = kind == "attribute" or ("(" in path and "." in path)
        if not is_member or shown.issuperset(path.partition("(")[0].split(".")):
            yield fact


if __name__ == "__main__":
    print(*documented(), sep="\n")
