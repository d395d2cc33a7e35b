"""The script of action.yml: install robustcmp from the action's own folder, and run it.

It has a folder to itself, so that no file of the workflow's checkout is imported by mistake.
"""

import hashlib
import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
# For each command, the inputs that are its arguments, and the flag that takes the input `store`.
COMMANDS = {
    "compare": (("REF", "CMP"), "--noise"),
    "record": (("RESULTS",), "--store"),
    "history": (("STORE", "RESULTS"), None),
    "note": (("STORE", "POINT", "TEXT"), None),
}


def fail(message):
    sys.exit(f"::error title=robustcmp::{message}")


def action_input(name):
    return os.environ.get(f"ROBUSTCMP_ACTION_{name}", "").strip()


def arguments():
    try:
        further = shlex.split(action_input("ARGS").replace("\\\n", " "))
    except ValueError as error:
        fail(f"The input `args` cannot be split into words: {error}.")
    gates = [f"--fail-on={gate}" for gate in action_input("FAIL_ON").replace(",", " ").split()]
    command = action_input("COMMAND")
    if command not in COMMANDS:
        fail(f"The input `command` must be one of {', '.join(COMMANDS)}.")
    positional, store_flag = COMMANDS[command]
    for name in {"REF", "CMP", "RESULTS", "POINT", "TEXT"} - set(positional):
        if action_input(name):
            fail(f"The input `{name.lower()}` does not apply to `{command}`.")
    # A word that starts with a dash would pass for an option. robustcmp strips a text's spaces.
    guards = {name: " " if name in ("POINT", "TEXT") else "./" for name in positional}
    given = {name: word for name in positional if (word := action_input(name))}
    words = [guards[name] + word if word[0] == "-" else word for name, word in given.items()]
    accept = action_input("ACCEPT").lower()
    if accept not in ("", "false", "true") or (accept == "true" and command != "note"):
        fail("The input `accept` must be false or, for `note`, true.")
    if accept == "true":
        words.append("--accept")
    if store_flag and (store := action_input("STORE")):
        words.append(f"{store_flag}={store}")
    if command in ("compare", "history"):
        words.append("--github-summary")
    return [command, *words, *gates, *further]


def install():
    """The command, installed once a job, apart from cuda-bench and its scripts of our names."""
    name = f"robustcmp-{hashlib.sha256(os.fsencode(SOURCE)).hexdigest()[:12]}"
    folder = Path(os.environ["RUNNER_TEMP"], name)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        pip = [programs / "pip", "install", "--quiet", "--disable-pip-version-check", SOURCE]
        if subprocess.call(pip):
            fail("pip could not install robustcmp; its output is above.")
        (folder / "installed").touch()
    return programs / "robustcmp"


def main():
    if sys.version_info < (3, 11):  # noqa: UP036 (the runner's Python may be any)
        fail("Python 3.11 or later is needed: add actions/setup-python, or set the input `python`.")
    words = arguments()
    return subprocess.call([install(), *words])


if __name__ == "__main__":
    sys.exit(main())
