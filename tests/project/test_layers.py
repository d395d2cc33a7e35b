"""Data flows one way: a module imports only from its own layer and those before it."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import robustcmp
from robustcmp.compare.displays.view import DISPLAYS
from robustcmp.compare.rules import RULES

LAYERS = [
    "_version",
    "redaction",
    "errors",
    "support",
    "model",
    "stats",
    "readers",
    "judge",
    "findings",
    "output",
    "kernels",
    "compat",
    "compare",
    "history",
    "run",
    "bisect",
    "rank",
    "cli",
    "__init__",
    "__main__",
]
PACKAGE = Path(robustcmp.__file__).parent
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in PACKAGE.rglob("*.py")
}


def imports_of(module):
    """Every module of ours that it imports, also inside functions and only for types."""
    names = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
        elif isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
    ours = {name.removeprefix("robustcmp.") for name in names if name.startswith("robustcmp.")}
    return (ours & TREES.keys()) - {
        package for package in ours if f"{module}.".startswith(f"{package}.")
    }


def layer_of(module):
    """A feature's public function and its command wire features together, so they rank last."""
    is_entry_point = re.search(r"[._](api|command)$", module)
    return LAYERS.index("cli" if is_entry_point else module.partition(".")[0])


def test_imports_point_one_way():
    backwards = [
        (own, other)
        for own in TREES
        for other in imports_of(own)
        if layer_of(other) > layer_of(own)
    ]
    assert backwards == []


def test_there_is_no_import_circle():
    graph = {module: imports_of(module) for module in TREES}
    # Like a data frame, a result has methods that call the modules which display and store it.
    graph["compare.report"] = {
        other
        for other in graph["compare.report"]
        if not other.startswith(("compare.document", "compare.displays", "compare.stored"))
    }
    graph["bisect.bisection"].remove("bisect.document")
    graph["rank.ranking"].remove("rank.document")
    order = TopologicalSorter(graph).static_order()
    assert set(order) == TREES.keys()


def test_no_class_name_is_defined_twice():
    classes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_at_most_six_modules_lie_loose():
    assert len(list(PACKAGE.glob("*.py"))) <= 6


def test_only_the_readers_know_a_format():
    outside = (module for module in TREES if not module.startswith("readers"))
    used = {
        other for module in outside for other in imports_of(module) if other.startswith("readers.")
    }
    assert used <= {"readers.inputs", "readers.registry", "readers.drivers", "readers.programs"}


def test_no_code_compares_the_name_of_a_rule_or_a_display():
    comparisons = [
        (module, node.lineno)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in (*RULES, *DISPLAYS)
    ]
    assert comparisons == []


def test_a_plain_comparison_loads_no_heavy_library(examples):
    heavy = {"matplotlib", "msgspec", "pandas", "pyarrow", "scipy"}
    script = (
        "import sys; from robustcmp.cli import main; main(['compare', *sys.argv[1:]]);"
        f"sys.exit(' '.join({heavy} & set(sys.modules)) or 0)"
    )
    arguments = [sys.executable, "-c", script, examples / "ref", examples / "cmp"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
