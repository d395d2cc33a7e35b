"""`trace`, with a stand-in that writes what the real probe wrote on an H100."""

import gzip
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from builders import State, write_result

import robustcmp
from robustcmp.kernels.events import read_events
from robustcmp.kernels.sidecar import with_trace
from robustcmp.kernels.tracing import trace_result
from robustcmp.model.keys import StateKey
from robustcmp.model.traces import Build
from robustcmp.readers.nvbench.commandline import with_profile
from robustcmp.readers.programs import Program
from robustcmp.readers.registry import read_result

HERE = Path(__file__).parent
OUTPUT = HERE / "probe-output"
EVENTS = OUTPUT / "launches/events.jsonl"
STORED = HERE.parent / "stored/trace-1"
# The states of evaluation/gpu/launches.cu.
PLAIN, SKIPPED, GRAPH, THROWS, COPIES, RESOURCES, TIMER, NOTHING = range(8)

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.fixture
def result(tmp_path, examples, monkeypatch):
    """Two benchmarks of three states each, as the stand-in records them."""
    monkeypatch.setenv("ROBUSTCMP_PROBE", __file__)
    ignored = shutil.ignore_patterns("*-trace")
    shutil.copytree(examples / "kernels/ref", "recorded", ignore=ignored)
    document = json.loads(Path("recorded/image.json").read_text())
    document["meta"]["argv"] = ["replay"]
    Path("run.json").write_text(json.dumps(document))
    return Path("run.json")


def standin(events=EVENTS, *options):
    script = HERE / "standin.py"
    return [sys.executable, "-S", str(script), str(events), "recorded/image.json", *options]


def traces(path):
    return [state.trace for state in with_trace(read_result(path)).states]


def test_each_region_goes_to_the_state_that_was_running():
    seen = read_events(OUTPUT / "launches", 8)
    assert sorted(seen) == [PLAIN, GRAPH, THROWS, COPIES, RESOURCES, TIMER, NOTHING]
    assert seen[NOTHING].kernels == seen[NOTHING].transfers == ()


@pytest.mark.parametrize("state", [PLAIN, GRAPH, TIMER])
def test_like_launches_are_counted_and_the_set_up_is_left_out(state):
    kernels = read_events(OUTPUT / "launches", 8)[state].kernels
    assert [(one.signature, one.count, one.grid[0], one.block[0]) for one in kernels] == [
        ("void add<1>(float*)", 2, 4096, 256),
        ("void add<2>(float*)", 1, 8192, 128),
    ]
    assert all(1e-6 < one.duration < 2e-5 for one in kernels)


def test_resources_transfers_and_builds_are_kept():
    seen = read_events(OUTPUT / "launches", 8)
    spill, share = seen[RESOURCES].kernels
    assert (spill.local_bytes, share.shared_bytes, share.blocks_per_sm) == (256, 40960, 5)
    assert spill.build == Build(architecture="sm_90", ptx="compute_90", compiler="13.0")
    assert [(one.source, one.destination, one.bytes) for one in seen[COPIES].transfers] == [
        ("pageable", "device", 4 << 20),
        ("device", "device", 4 << 20),
        (None, "device", 4096),
    ]
    build = read_events(OUTPUT / "launches_ptx", 8)[PLAIN].kernels[0].build
    assert (build.is_jit, build.ptx) == (True, "compute_75")


def test_launches_are_never_matched_to_states_by_guessing():
    with pytest.raises(robustcmp.RobustcmpError, match="log has 8 states and its result 9"):
        read_events(OUTPUT / "launches", 9)


def test_the_command_stores_a_trace_and_leaves_the_result_alone(command, result):
    before = result.read_bytes()
    outcome = command("trace", result, "--command", shlex.join(standin()), "--", "-d", "0")
    assert outcome == (0, "Traced 6 states into run.json-trace.\n", "")
    assert result.read_bytes() == before
    assert sorted(map(str, Path().iterdir())) == ["recorded", "run.json", "run.json-trace"]
    assert {(one.gpu, one.kernels[0].name) for one in traces(result)} == {
        ("NVIDIA H100 80GB HBM3", "add")
    }


def test_states_that_the_program_leaves_out_are_named(result):
    traced = robustcmp.trace(result, standin(), arguments="-b invert")
    assert (traced.states, traced.path) == (3, Path("run.json-trace"))
    assert traced.warnings == (
        "run.json-trace: lacks 3 states that the program did not time, from gain Side=2^11 on",
    )
    assert list(map(bool, traces(result))) == [False] * 3 + [True] * 3


def test_chosen_states_add_to_a_trace(result):
    states = read_result(result).states
    for index in 4, 1:
        wanted = {StateKey.of_state(states[index])}
        assert trace_result(Program.of(standin()), result, wanted).states == 1
    assert [index for index, trace in enumerate(traces(result)) if trace] == [1, 4]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("", "-d 1 -b sum -a N=[1,2] --profile -b min --axis T=F32"),
        ("-d 0", "-d 0 -b sum -a N=[1,2] --profile -b min --axis T=F32"),
        ("--md mine.md -b max --csv mine.csv", "-b max"),
    ],
)
def test_the_program_gets_the_selection_of_the_result_and_overwrites_no_table(given, expected):
    argv = "bench -d 1 --lgc max --json old.json -b sum -a N=[1,2] --timeout 1 -b min --axis T=F32"
    Path("a.json").write_text(json.dumps({"meta": {"argv": argv.split()}, "benchmarks": []}))
    command = with_profile(["bench", *given.split()], Path("a.json"), Path("log"))
    assert command == ["bench", *expected.split(), "--profile", "--md", "log"]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (standin("old"), "its NVBench is too old"),
        (["env", "-u", "ROBUSTCMP_PROBE_FOLDER", *standin()], "driver did not load the probe"),
        (standin(EVENTS, "--fault", ".*:fail"), "status 7 when run with --profile.*about to fail"),
        (standin(EVENTS, "--fault", ".*:cut"), "wrote no usable result"),
        (standin("error.jsonl"), "CUPTI failed: CUPTI_ERROR_NOT_INITIALIZED"),
        ([*standin(), "--json", "run.json"], "leave out --json"),
        (["./missing"], "cannot be started"),
        ([], "the command is empty"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_earlier_trace(result, program, message):
    Path("error.jsonl").write_text('{"event": "error", "cause": "CUPTI_ERROR_NOT_INITIALIZED"}')
    Path("run.json-trace").write_text("earlier")
    with pytest.raises(robustcmp.RobustcmpError, match=message):
        robustcmp.trace(result, program)
    assert Path("run.json-trace").read_text() == "earlier"


def test_what_cannot_be_traced_is_refused_before_anything_runs():
    write_result(Path("cpu.json"), State(device=None), State(skip="No.", benchmark="other"))
    for path, message in ("cpu.json", "nothing to trace"), (".", "is a folder"):
        with pytest.raises(robustcmp.RobustcmpError, match=message):
            robustcmp.trace(path, "./missing")


def test_doubts_about_a_trace_stay_with_it(result):
    document = json.loads(result.read_text())
    document["meta"]["argv"], document["devices"][0]["name"] = ["other"], "NVIDIA A100"
    result.write_text(json.dumps(document))
    os.utime(result, (0, 0))
    warnings = robustcmp.trace(result, standin()).warnings
    assert warnings[:2] == (
        "run.json-trace: is a trace of replay, but the result is from other",
        "run.json-trace: was traced on NVIDIA H100 80GB HBM3, but the result is from NVIDIA A100",
    )
    assert "standin.py was newer than the result" in warnings[-1]
    assert with_trace(read_result(result)).warnings == warnings


def test_a_trace_of_version_1_opens():
    result = with_trace(read_result(STORED / "launches.json"))
    traced = [index for index, state in enumerate(result.states) if state.trace]
    assert (traced, result.warnings) == ([PLAIN, GRAPH, COPIES, RESOURCES, TIMER, NOTHING], ())
    kernel = result.states[RESOURCES].trace.kernels[0]
    assert (kernel.name, kernel.local_bytes, kernel.code_bytes) == ("spill", 256, 1792)


def test_a_trace_outlives_reformatting_and_compressing_its_result():
    document = json.loads((STORED / "launches.json").read_text())
    Path("a.json.gz").write_bytes(gzip.compress(json.dumps(document, indent=4).encode()))
    text = (STORED / "launches.json-trace").read_text()
    Path("a.json-trace").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert traces(Path("a.json.gz")) == traces(STORED / "launches.json")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"result": "', '"result": "0', "is stale"),
        ('"states": [', '"states": [[', "is cut short or damaged"),
        ('"version": 1', '"version": 2', "upgrade it"),
        ('"index": 0', '"index": 80', "damaged trace: its states are not those"),
        ('"index": 0', '"index": 2', "damaged trace: its states are not those"),
        ('"count": 2', '"count": -2', "damaged trace: states[0].trace.kernels[0].count"),
        ('"duration": ', '"duration": -', "damaged trace"),
    ],
)
def test_a_damaged_or_stale_trace_is_left_out_with_a_warning(old, new, cause):
    shutil.copy(STORED / "launches.json", "a.json")
    Path("a.json-trace").write_text((STORED / "launches.json-trace").read_text().replace(old, new))
    result = with_trace(read_result(Path("a.json")))
    assert not any(state.trace for state in result.states)
    assert len(result.warnings) == 1 and cause in result.warnings[0]
