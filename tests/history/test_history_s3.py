"""A store on a real S3 server: SeaweedFS, which this test starts on the loopback address."""

import json
import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pyarrow.fs
import pytest
from nights import flat, write_night

import robustcmp

ROOT = Path(__file__).parents[2]
WEED = shutil.which("weed", path=f"{os.environ['PATH']}{os.pathsep}{ROOT}/.venv/seaweedfs/bin")
HOST, KEY, SECRET = "127.0.0.1", "robustcmp", "only-for-this-test"


def free_ports(names):
    with ExitStack() as stack:
        return {
            name: stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1]
            for name in names
        }


@pytest.fixture
def store(tmp_path, monkeypatch):
    if not WEED:
        pytest.skip("SeaweedFS (weed) is not installed")
    # Nothing may make the AWS library look for an endpoint, a region or credentials elsewhere.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    identity = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    actions = {"actions": ["Admin", "Read", "Write", "List"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity | actions]}))
    servers = "master", "volume", "filer", "s3"
    ports = free_ports(f"{server}.port{kind}" for server in servers for kind in ("", ".grpc"))
    command = [
        *(WEED, "server", "-s3", "-s3.config=s3.json", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=8"),
        *("-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    options = f"region=us-east-1&scheme=http&endpoint_override={HOST}:{ports['s3.port']}"
    uri = f"s3://{KEY}:{SECRET}@team/perf?{options}"
    log = tmp_path / "weed.log"
    with log.open("w") as file, subprocess.Popen(command, cwd=tmp_path, stderr=file) as server:
        try:
            deadline = time.monotonic() + 120
            while "Start Seaweed S3 API Server" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            pyarrow.fs.FileSystem.from_uri(f"{uri}&allow_bucket_creation=true")[0].create_dir(
                "team"
            )
            yield uri
        finally:
            server.kill()


def test_parallel_jobs_record_to_s3_and_every_command_reads_it(store, tmp_path, command):
    times = flat(nights=10)
    times[0, 6:] *= 1.2
    nights = [write_night(tmp_path / f"{n}/run.json", own).parent for n, own in enumerate(times.T)]

    def record(night):
        return robustcmp.record(nights[night], store, date=f"2026-01-{night + 1:02}")

    with ThreadPoolExecutor(4) as pool:
        assert all(done.is_new for done in pool.map(record, range(10)))
    again = record(0)
    assert (again.is_new, again.location.startswith("s3://team/perf/2026-01-01")) == (False, True)
    system, root = pyarrow.fs.FileSystem.from_uri(store)
    assert len(system.get_file_info(pyarrow.fs.FileSelector(root))) == 10
    assert [change.point for change in robustcmp.history(store).changes] == [6]
    assert command("compare", *nights[-2:], "--noise", store).status == 0
    assert command("calibrate", store, "--output", tmp_path / "noise.json").status == 0

    assert command("note", store, "2026-01-02", "driver 580").status == 0
    assert [note.text for note in robustcmp.history(store).notes] == ["driver 580"]
    done = command("compare", store, nights[0], "--fail-on", "fast")
    assert (done.status, SECRET in done.out + done.err) == (3, False)
    assert command("show", store).status == 0

    with system.open_output_stream(f"{root}/damaged.parquet") as stream:
        stream.write(b"PAR1")
    done = command("history", store)
    assert (done.status, done.out.startswith("Slower")) == (1, True)
    assert "s3://team/perf/damaged.parquet: is a damaged recording" in done.err
    refused = command("history", store.replace(SECRET, "wrong-secret"))
    assert (refused.status, "wrong-secret" in refused.err) == (1, False)
    assert "s3://team/perf: cannot be listed: " in refused.err and "AWS Error" in refused.err
