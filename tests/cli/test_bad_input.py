"""Files that are no results, limits, and streams that end early."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from builders import H100, State, samples, write_result
from documents import edited, set_fields, states_of

from robustcmp import RobustcmpError, compare
from robustcmp.support.files import MAX_JSON_BYTES, load_json, write_atomically

COMPARE = [sys.executable, "-m", "robustcmp", "compare"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /dev")


@pytest.fixture
def good(tmp_path):
    return write_result(tmp_path / "good.json", State(samples(size=20), {"N": 1}))


@pytest.fixture
def rerun(tmp_path):
    return write_result(tmp_path / "rerun.json", State(samples(size=20, seed=1), {"N": 1}))


def before_1_0(states):
    return {"devices": [H100], "benchmarks": [{"name": "a", "axes": None, "states": states}]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (b"# Notes\n", "is not valid JSON: Expecting value at line 1, column 1"),
        (b'{"meta": {,}, "devices": null}', "is not valid JSON"),
        (b"\xff\xd8\xff\xe0", "is not JSON text"),
        (b"version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer"),
        (b"null", "is JSON, but not an NVBench result"),
        ({"benchmarks": 3}, "is JSON, but not an NVBench result"),
        ({"devices": [H100]}, "is an NVBench device listing"),
        ({"benchmarks": [{"name": "a", "axes": []}]}, "is an NVBench benchmark listing"),
        ({"context": {}, "benchmarks": [{"name": "BM_a"}]}, "benchmark 'BM_a' is malformed"),
        ({"format": "robustcmp-noise-profile"}, "is a saved robustcmp noise profile"),
        (before_1_0([{"index": 0, "description": "N=1"}]), "is in NVBench's pre-1.0 layout"),
        (before_1_0({"N=1": {}}), "is in NVBench's pre-1.0 layout"),
    ],
)
def test_one_line_says_what_the_file_is(command, good, content, cause):
    path = good.with_name("bad.json")
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    status, out, err = command("compare", good, path)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.startswith(f"robustcmp: error: {path}: {cause}")


@pytest.mark.parametrize("name", ["lists.json", "objects.json"])
def test_the_public_pre_1_0_files_are_recognised(public, name):
    with pytest.raises(RobustcmpError, match=r"pre-1\.0 layout"):
        compare(public / "pre-1.0" / name, public / "pre-1.0" / name)


def test_a_file_cut_anywhere_is_called_cut(tmp_path):
    text = json.dumps(
        {"name": "a \u00e9 long text", "values": [False, None, -1.5e-7, {}]}, indent=1
    )
    for length in range(1, len(text)):
        (tmp_path / "cut.json").write_text(text[:length])
        with pytest.raises(RobustcmpError, match="is cut short"):
            load_json(tmp_path / "cut.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"device": 3}, "ran on device 3, which is not listed"),
        ({"summaries": "System.Object[]"}, "'bench' is malformed: found 'System.Object"),
        ({"summaries": [7]}, "'bench' is malformed: an entry has the wrong JSON type"),
        ({"axis_values": [{"name": "N", "value": "1"}]}, "'type' is missing"),
        ({"axis_values": [{"name": "N", "type": "int64", "value": 1.5}]}, "N is 1.5, not a"),
        ({"summaries": [{"tag": "nv/cold/sample_size", "data": [{"name": "Value"}]}]}, "no entry"),
        ({"name": "x" * 10_001}, "over the limit of 10,000 characters"),
        ({"axis_values": [{}] * 101}, "over the limit of 100 axes"),
    ],
)
def test_a_malformed_state_is_named(good, change, cause):
    with edited(good) as document:
        states_of(document)[0].update(change)
    with pytest.raises(RobustcmpError, match=cause):
        compare(good, good)


@pytest.mark.parametrize("value", ["0,0001", "", True, [1]])
def test_a_time_that_is_no_number_is_never_guessed(good, value):
    set_fields(good, "gpu/mean", value)
    with pytest.raises(RobustcmpError, match=r"nv/cold/time/gpu/mean is .*, not a number"):
        compare(good, good)


def test_the_axis_limit_covers_a_whole_table(tmp_path):
    states = [State(axes={f"A{n}": 1}, skip="") for n in range(101)]
    path = write_result(tmp_path / "run.json", *states)
    with pytest.raises(RobustcmpError, match="'bench' is over the limit of 100 axes"):
        compare(path, path)


def too_large(path):
    os.truncate(path, MAX_JSON_BYTES + 1)


def too_deep(path):
    path.write_text("[" * 1_000_000 + "]" * 1_000_000)


def too_large_for_memory(path):
    os.truncate(path, MAX_JSON_BYTES)


def too_many_samples(path):
    set_fields(path, "json/bin:", "50000000", "size")
    with edited(path) as document:
        document["benchmarks"][0]["states"] *= 41


def fifo(path):
    path.unlink()
    os.mkfifo(path)


def endless(path):
    path.unlink()
    path.symlink_to("/dev/zero")


@linux_only
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (too_large, "is over the limit of 2 GiB"),
        (too_deep, "is nested too deeply"),
        (too_large_for_memory, "does not fit in memory"),
        (too_many_samples, "is over the limit of 2,000,000,000 samples in all"),
        (fifo, "is not a regular file"),
        (endless, "is not a regular file"),
    ],
)
def test_limits_hold_under_a_cap_on_memory_and_time(good, spoil, cause):
    spoil(good)
    capped = ["sh", "-c", 'ulimit -v 1000000; ulimit -t 20; exec "$@"', "sh", *COMPARE, good, good]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    done = subprocess.run(capped, capture_output=True, text=True, env=environment, timeout=120)
    assert (done.returncode, done.stderr) == (1, f"robustcmp: error: {good}: {cause}\n")


@linux_only
def test_a_result_may_come_through_a_pipe(tmp_path):
    path = write_result(tmp_path / "run.json", State(), sidecars=False)
    done = subprocess.run([*COMPARE, path, "/dev/stdin"], input=path.read_bytes(), stdout=PIPE)
    assert done.returncode == 0 and b"Total Matches: 1" in done.stdout


@pytest.mark.parametrize("arguments", [(), ("--help",)])
def test_a_closed_pipe_ends_quietly(good, rerun, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    with os.fdopen(writer) as pipe:
        done = subprocess.run(
            [*COMPARE, good, rerun, *arguments], stdout=pipe, stderr=PIPE, env=environment
        )
    assert (done.returncode, done.stderr) == (141, b"")


@linux_only
@pytest.mark.parametrize(("redirection", "cause"), [(">/dev/full", "No space"), (">&-", "closed")])
def test_output_that_cannot_be_written_is_one_line(good, rerun, redirection, cause):
    arguments = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMPARE, good, rerun]
    environment = os.environ | {"PYTHONUNBUFFERED": "", "LC_ALL": "C"}
    done = subprocess.run(arguments, stderr=PIPE, text=True, env=environment)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr


@linux_only
def test_ctrl_c_ends_quietly(good):
    with subprocess.Popen(
        [*COMPARE, good, "/dev/stdin"],
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        process.stdin.write(b" " * (4 << 20))  # more than a pipe holds, so the command is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == 130


def test_a_file_is_replaced_through_its_link_and_keeps_its_mode(tmp_path):
    target, link = tmp_path / "report", tmp_path / "latest"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    write_atomically(link, "new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
    assert sorted(tmp_path.iterdir()) == [link, target]


@linux_only
def test_writing_to_a_redirected_stream_keeps_what_it_holds(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        write_atomically(Path(f"/dev/fd/{stream.fileno()}"), "later\n")
    assert log.read_text() == "earlier\nlater\n"
