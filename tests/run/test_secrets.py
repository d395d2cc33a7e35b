"""The values that commands give to variables stay out of everything that is written."""

import json
import shlex
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from repositories import commit
from run_folders import COPIES, statuses

from robustcmp.support.variables import mask_command, mask_output, respell, secret_digest

pytestmark = pytest.mark.usefixtures("in_scratch")

SECRET = "hunter2-t0ken"


def files_with(text, folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


@pytest.fixture
def start(replay):
    """The start of a command line whose programs print the key, and fail without it."""

    def words(key=SECRET):
        check = 'echo "key is $API_KEY"; test ${#API_KEY} -eq 13 && exec "$@"'
        ref, cmp = (
            f"env API_KEY={key} sh -c {shlex.quote(check)} sh {replay(variant)}"
            for variant in ("base", "slow3")
        )
        return ["run", "--ref-command", ref, "--cmp-command", cmp, "--out", "out"]

    return words


def test_no_output_holds_a_value_and_resume_notices_another(command, start, monkeypatch):
    monkeypatch.setenv("REPLAY_FAULT", "2ref:fail")
    failed = command(*start(), "--", *COPIES)
    assert (failed.status, "key is ***" in failed.err) == (1, True)
    monkeypatch.delenv("REPLAY_FAULT")
    other = command(*start("hunter2-t0kem"), "--resume", "--", *COPIES)
    assert "cannot be resumed, as a variable that a command sets had another value" in other.err
    changed = command(*start(), "--resume", "--", "-b", "scan")
    assert "the ref command was `env 'API_KEY=***' sh" in changed.err

    done = command(*start(), "--resume", "-o", "report.json", "--", *COPIES)

    assert (done.status, statuses()) == (0, [("SAME", 1), ("SLOW", 2)])
    assert "API_KEY=***" in json.loads(Path("report.json").read_text())["ref_paths"][0]
    assert files_with(SECRET) == []
    assert not any(SECRET in one.err + one.out for one in (failed, other, changed, done))


def test_a_folder_of_version_2_shows_no_value_and_loses_it_on_resuming(command, start):
    command(*start(), "--no-trace", "--max-rounds", "1", "--", *COPIES)
    path = Path("out/manifest.json")
    old = json.loads(path.read_text().replace("***", SECRET)) | {"version": 2}
    del old["recipe"]["secrets"]
    path.write_text(json.dumps(old))

    assert SECRET not in command("compare", "out", "--format", "json").out
    assert "another value" in command(*start("hunter2-t0kem"), "--resume", "--", *COPIES).err
    assert command(*start(), "--resume", "--max-rounds", "2", "--", *COPIES).status == 0
    assert (statuses(), files_with(SECRET)) == ([("SAME", 1), ("SLOW", 2)], [])


@pytest.mark.parametrize(
    ("typo", "expected"),
    [
        ([f"API_KEY={SECRET} bench"], 1),
        ([f"env API_KEY={SECRET} 'bench"], 1),
        (["env", f"API_KEY={SECRET}", "bench"], 2),
    ],
)
def test_a_mistyped_command_does_not_show_its_value(command, typo, expected):
    status, _, err = command("run", "--command", *typo, "--out", "out")
    assert (status, SECRET in err, files_with(SECRET)) == (expected, False, [])


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("env A=1 'B=two words' C= bench", "env A=*** B=*** C= bench"),
        ("env A=1 env A=2 bench", "env A=*** env A=*** bench"),
        ("docker run -e A=1 --env=B=2 -eC=3 x", "docker run -e A=*** --env=B=*** -eC=*** x"),
        ("srun --export=ALL,A=1,B=2 bench", "srun --export=ALL,A=*** bench"),
        ("""sh -c 'cd x; A="1 2" B=3 bench -a N=4'""", "sh -c 'cd x; A=*** B=*** bench -a N=4'"),
        ("""sh -c 'env "A=1 2" bench -a "N=4"'""", """sh -c 'env "A=***" bench -a "N=4"'"""),
        ("bench --data s3://key:word@bucket", "bench --data s3://***@bucket"),
        (
            "bench --token=1 --hf-token 2 --api_key=3",
            "bench --token=*** --hf-token *** --api_key=***",
        ),
        ("sh -c 'cmake -DAPI_KEY=1 --password 2'", "sh -c 'cmake -DAPI_KEY=*** --password ***'"),
        ("bench -a N=8 --axis T=[I8,F32] --min=3 -DX=1", None),
        ("bench --tokens=8 --sort-key=I32 --no-token -b copy", None),
    ],
)
def test_masking(given, shown):
    words, masked = shlex.split(given), shlex.split(shown or given)
    assert mask_command(words) == mask_command(masked) == masked
    assert respell([*masked, "-a", "A=5"], masked, words) == [*words, "-a", "A=5"]


def test_a_log_loses_the_value_of_a_secret_option():
    printed = f"first {SECRET}, then {SECRET[::-1]}".encode()
    command = ["bench", "--token", SECRET, f"--password={SECRET[::-1]}"]
    assert mask_output(printed, command) == b"first ***, then ***"


def test_equal_values_have_different_digests():
    one, other = secret_digest(["A=1"]), secret_digest(["A=1"])
    assert secret_digest(["A=1"], like=one) == one != other
    assert secret_digest(["A=2"], like=one) != one


@pytest.mark.parametrize(
    "arguments",
    [
        "bisect HEAD --command env {} --out out",
        "bisect HEAD 'env {} bench' --command bench --out out",
        "rank --command env {} bench --across N --out out",
        "rank '--comand=env {} bench' other",
        "rank env {} bench",
        "trace result.json --command env {} bench",
        "trace --command env {}",
        "run --command bench --out out --budget {}",
        "run --git a b --build make {} --command bench --out out",
    ],
)
@pytest.mark.parametrize("value", ["hunter", "x//hunter/", r"x\\hunter"])
def test_no_error_quotes_a_value_from_a_misplaced_argument(command, arguments, value):
    commit(Path.cwd() / "repository", "first")
    with chdir("repository"):
        status, out, err = command(*shlex.split(arguments.format(f"KEY={value}")))
    assert status in (1, 2) and "hunter" not in out + err


def test_the_command_that_pyperf_records_shows_no_value(command):
    pytest.importorskip("pyperf")
    timed = f"{sys.executable} -m pyperf command -p1 -n3 -l1 -- env 'KEY={SECRET} \u00e9' true"
    status = command("run", "--command", timed, "--out", "out", "--max-rounds", "1").status
    assert (status, files_with(SECRET)) == (0, [])
