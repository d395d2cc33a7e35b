"""Traces programs that launch work in every way, on a GPU, and checks what each trace holds.

    python -m evaluation.gpu.trace LAUNCHES LAUNCHES_PTX [PYTHON]

LAUNCHES and LAUNCHES_PTX are `launches.cu`, built for this GPU and for PTX alone (CMake's targets
`launches` and `launches_ptx`). PYTHON needs cuda-bench, CuPy, PyTorch and Triton.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import robustcmp


def traced(folder, name, *command):
    result = folder / f"{name}.json"
    arguments = ["-d", "0", "--timeout", "0.05", "--json", result]
    subprocess.run([*command, *arguments], check=True, stdout=subprocess.DEVNULL)
    os.environ["CUPY_CACHE_DIR"] = str(folder / "cupy")  # It is empty for the first trace alone.
    robustcmp.trace(result, command)
    del os.environ["CUPY_CACHE_DIR"]
    return result


def explanations(ref, cmp):
    rows = robustcmp.compare(ref, cmp).rows
    return {row.axes["Way"]: row.explanation for row in rows if row.explanation}


def kernels(explanation, *fields):
    return [tuple(getattr(pair.cmp, field) for field in fields) for pair in explanation.kernels]


def check_cpp(folder, program, ptx_program):
    first = traced(folder, "first", program)
    seen = explanations(first, traced(folder, "second", program))
    yield "C++: traced twice, no difference", {one.kind for one in seen.values()} == {"none"}
    for way in "plain", "graph", "timer":
        yield f"C++: {way}", kernels(seen[way], "name", "count") == [("add", 2), ("add", 1)]
    sizes = [pair.cmp.bytes for pair in seen["copies"].transfers]
    yield "C++: copies and memsets", sizes == [4 << 20, 4 << 20, 4096]
    memory = kernels(seen["resources"], "local_bytes", "shared_bytes")
    yield "C++: local and shared memory", memory == [(256, 0), (0, 40960)]
    for name in "compiled", "from the driver's cache":
        text = explanations(first, traced(folder, name, ptx_program))["plain"].text
        yield f"C++: PTX, {name}", "now compiled from PTX at run time" in text


def check_python(folder, python):
    command = python, str(Path(__file__).with_name("launches.py"))
    seen = explanations(traced(folder, "cold", *command), traced(folder, "warm", *command))
    yield "Python: traced twice, no difference", {one.kind for one in seen.values()} == {"none"}
    short, long = (kernels(seen[way], "code_bytes")[0] for way in ("short_twin", "long_twin"))
    yield "Python: two kernels of one name", short < long
    yield "Python: Triton", kernels(seen["triton"], "name") == [("double",)]
    digests = kernels(seen["torch"], "code_digest")
    yield "Python: PyTorch and cuBLAS", len(digests) == 2 and (None,) not in digests


def main(program, ptx_program, python=None):
    with tempfile.TemporaryDirectory() as name:
        checks = list(check_cpp(Path(name), program, ptx_program))
        checks += check_python(Path(name), python) if python else ()
    for title, is_right in checks:
        print("right" if is_right else "WRONG", title)
    return not all(is_right for _, is_right in checks)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
