"""What an NVBench result says about how it was recorded, and NVBench's other outputs."""

import pytest
from builders import State, write_result
from documents import edited, states_of

from robustcmp import RobustcmpError
from robustcmp.readers.registry import read_result


def test_an_option_belongs_to_the_latest_benchmark_and_a_state_knows_best(tmp_path):
    path = write_result(tmp_path / "run.json", State(benchmark="a"), State(benchmark="b"))
    with edited(path) as document:
        line = "bench --throttle-threshold 90.0 -b a --profile -b b --stopping-criterion entropy"
        document["meta"]["argv"] = line.split()
        states_of(document)[1].update(cold_warmup_runs=500, gpu_timer="cupti")
    states = read_result(path).states
    names = "--throttle-threshold", "--profile", "--stopping-criterion", "--cold-warmup-runs"
    assert [[dict(state.options)[name] for name in names] for state in states] == [
        ["90", "on", "stdrel", "1"],
        ["90", "off", "entropy", "500"],
    ]
    assert [state.gpu_timer for state in states] == [None, "cupti"]


def test_format_1_1_is_read_silently_and_2_0_is_refused(tmp_path):
    path = write_result(tmp_path / "run.json", State())
    with edited(path) as document:
        document["meta"]["version"]["json"].update(minor=1)
    assert read_result(path).warnings == ()
    with edited(path) as document:
        document["meta"]["version"]["json"].update(major=2, minor=0)
        document["benchmarks"] = {"laid out": "in another way"}
    with pytest.raises(RobustcmpError, match=r"has format version 2\.0\.0, but .* reads 1\.x"):
        read_result(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Benchmark,Device,Device Name,Skipped\na,0,H100,No\n", "NVBench's CSV .* --jsonbin"),
        ('\ufeff"Benchmark";"Device";"Device Name"\r\n', "NVBench's CSV"),
        ("# Devices\r\n\r\n## [0] `H100`\r\n", "NVBench's Markdown .* --jsonbin"),
        ("RMM memory resource = pool\n# Devices\n", "NVBench's Markdown"),
        ("Running ./a\nname,iterations,real_time,cpu_time\n", "Google Benchmark's CSV"),
        ("-----\nBenchmark     Time     CPU   Iterations\n", "Google Benchmark's console"),
        ("# Notes\n", "not valid JSON"),
    ],
)
def test_other_output_of_a_tool_is_named(tmp_path, text, cause):
    (tmp_path / "run.txt").write_text(text, encoding="utf-8")
    with pytest.raises(RobustcmpError, match=f"is {cause}"):
        read_result(tmp_path / "run.txt")
