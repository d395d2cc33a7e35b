"""Runs under cuda-bench's Python: [[tool, argument...]...] in, [[status, stdout]...] out."""

import contextlib
import importlib
import importlib.metadata
import io
import json
import sys

MODULES = {"robust": "nvbench_compare_robust", "legacy": "nvbench_compare"}


def run(tool, *arguments):
    module = importlib.import_module(f"cuda.bench.scripts.{MODULES[tool]}")
    if tool == "legacy":
        importlib.reload(module)  # its counters are globals
    sys.argv[1:] = arguments
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            status = module.main()
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue()


if __name__ == "__main__":
    assert importlib.metadata.version("cuda-bench") == "0.3.0"
    json.dump([run(*call) for call in json.load(sys.stdin)], sys.stdout)
