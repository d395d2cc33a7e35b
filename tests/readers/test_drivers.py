"""Which tool a command belongs to, found without running it."""

from pathlib import Path

import pytest

from robustcmp.readers.drivers import driver_of

FILES = {
    "static": b"\x7fELF\0 benchmark_out_format \0",
    "shared": b"\x7fELF\0 libbenchmark.so.1 \0",
    "both": b"\x7fELF\0 libbenchmark.so.1 libnvbench.so \0",
    "empty": b"",
    "direct.py": b"import pyperf\n",
    "listed.py": b"import os, numpy as np, \\\n    pyperf, sys\n",
    "google.py": b"import time; import os,google_benchmark as benchmark\n",
    "mentioned.py": b"# Do not import pyperf.\nimport pyperformance\n",
    "indirect.py": b"from suite.main import main\n",
    "suite/main.py": b"from pyperf import Runner\n",
    "wrapper.sh": b'exec "$(dirname "$0")/static" "$@"\n',
}


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("./static", "--benchmark_out=OUT"),
        ("taskset -c 1 ./shared", "--benchmark_out=OUT"),
        ("sh wrapper.sh", "--benchmark_out=OUT"),
        ("ssh box bench --benchmark_repetitions=5", "--benchmark_out=OUT"),
        ("./both", "--jsonbin"),
        ("./empty", "--jsonbin"),
        ("./missing", "--jsonbin"),
        ("python direct.py", "--output"),
        ("python listed.py", "--output"),
        ("python google.py", "--benchmark_out=OUT"),
        ("python mentioned.py", "--jsonbin"),
        ("python indirect.py", "--output"),
        ("python -m suite.main", "--output"),
        ("python -m pyperf timeit pass", "--output"),
        ("pytest benchmarks", "--benchmark-json=OUT"),
    ],
)
def test_each_kind_of_command_gets_its_own_result_option(tmp_path, command, option):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(0o644 if "." in name else 0o755)
    words = command.split()
    assert driver_of(words, tmp_path).with_result(words, Path("OUT"))[len(words)] == option


def test_pyperf_command_takes_its_option_before_the_timed_program():
    words = ["pyperf", "command", "sort", "a"]
    expected = ["pyperf", "command", "--output", "OUT", "--copy-env", "sort", "a"]
    assert driver_of(words).with_result(words, Path("OUT")) == expected
