"""Data flows one way: a module imports only from its own layer and those before it."""

import ast
import subprocess
import sys
from pathlib import Path

import robustcmp

LAYERS = [
    {"_version", "errors", "memory", "model", "units"},
    {"files", "rows", "settings"},
    {"config", "nvbench", "stats"},
    {"pairing"},
    {"rules"},
    {"report"},
    {"pipeline"},
    {"runfolder"},
    {"calibration", "comparison", "overview", "samples"},
    {"runner"},
    {"cli"},
    {"__init__", "__main__"},
]
LAYER_OF = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module == "robustcmp":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("robustcmp."):
            yield node.module.split(".")[1]


def test_imports_point_one_way():
    package = Path(robustcmp.__file__).parent
    for path in package.rglob("*.py"):
        own = path.relative_to(package).with_suffix("").parts[0]
        for part in imported_parts(path):
            assert part == own or LAYER_OF[part] < LAYER_OF[own], f"{path} imports {part}"


def test_a_plain_comparison_loads_no_heavy_library(examples):
    script = (
        "import sys; from robustcmp.cli import main; main(['compare', *sys.argv[1:]]);"
        "sys.exit(' '.join({'scipy', 'pandas', 'pyarrow', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    arguments = [sys.executable, "-c", script, examples / "ref", examples / "cmp"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
