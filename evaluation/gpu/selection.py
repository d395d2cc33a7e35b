"""Does a narrowed command line make a real NVBench program run the states that were chosen?

    python -m evaluation.gpu.selection [--save FILE] COMMAND...

Each command runs once in full, and then narrowed to random halves, quarters and single states.
`odd_names.cu` is a program made for this. Needs a GPU.
"""

import argparse
import json
import random
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from robustcmp.model.keys import StateKey
from robustcmp.readers.nvbench.commandline import Invocation, with_result
from robustcmp.readers.registry import read_result


def run(command):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        subprocess.run(with_result(command, path), check=True, stdout=subprocess.DEVNULL)
        return read_result(path).states, Invocation.read(path), json.loads(path.read_text())


def check(command, tries):
    states, invocation, document = run(command)
    everything = Counter(StateKey.of_state(state) for state in states)
    draw = random.Random(0)
    sizes = [max(1, len(everything) // part) for part in (2, 4, len(everything))]
    choices = [set(draw.sample(list(everything), sizes[n % len(sizes)])) for n in range(tries)]
    commands = [invocation.narrow(command, chosen) for chosen in choices]
    with ThreadPoolExecutor(6) as pool:
        outcomes = [found for found, _, _ in pool.map(run, commands)]
    wanted = missing = extra = 0
    for chosen, found in zip(choices, outcomes, strict=True):
        expected = Counter({point: everything[point] for point in chosen})
        ran = Counter(StateKey.of_state(state) for state in found)
        wanted += expected.total()
        missing += (expected - ran).total()
        extra += (ran - expected).total()
    print(f"{shlex.join(command)}: {wanted} states chosen, {missing} missing, {extra} more run")
    cases = [
        {"arguments": words[1:], "states": [state.title for state in found]}
        for words, found in zip(commands, outcomes, strict=True)
    ]
    return missing, {"result": document, "cases": cases}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commands", nargs="+", type=shlex.split)
    parser.add_argument("--tries", type=int, default=6)
    parser.add_argument("--save", type=Path, help="keep what each program ran, as JSON")
    args = parser.parse_args()
    faults, records = zip(*(check(command, args.tries) for command in args.commands), strict=True)
    if args.save:
        args.save.write_text(json.dumps(records))
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
