"""[[policy]] tables."""

import json

import pytest
from builders import State, samples, write_result
from reports import row, saved

from robustcmp import RobustcmpError, Status, compare, load_report
from robustcmp.compare.api import make_request
from robustcmp.compare.pairing.policies import Overrides
from robustcmp.run.experiment import Experiment
from robustcmp.run.manifest import Manifest

EVERY_KEY = """
ignore_axes = ["Stream"]

[rename]
"cub.copy" = "größe \\u007f=\\"x\\""

[[policy]]
file = ["sort*", "scan"]
benchmark = "base"
axes = { T = ["I8", "I16"], N = "2^4..", Flag = true }
margin = 0.1
margin_time = 2e-6
accept = "150%"
reason = "a\\nb"

[[policy]]
ignore = false
"""


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """Every state of two programs is 6% slower."""
    root = tmp_path_factory.mktemp("policies")
    for side, factor in ("ref", 1), ("cmp", 1.06):
        for name in "scan", "sort":
            states = (
                State(samples(1e-3 * factor, size=99, seed=n), {"T": kind, "N": n}, "base")
                for kind in ("I8", "F64")
                for n in (1, 2)
            )
            write_result(root / side / f"{name}.json", *states)
    return root / "ref", root / "cmp"


@pytest.fixture
def config(tmp_path):
    def write(*policies, text=""):
        tables = "".join(f"[[policy]]\n{policy.replace('; ', chr(10))}\n" for policy in policies)
        (tmp_path / "c.toml").write_text(f"version = 1\n{text}\n{tables}", encoding="utf-8")
        return tmp_path / "c.toml"

    return write


def letters(report):
    """One for each row: Slow, Accepted, or the same."""
    return "".join("A" if r.accepted else {"SLOW": "S", "SAME": "="}[r.status] for r in report.rows)


@pytest.mark.parametrize(
    ("policies", "expected"),
    [
        ([], "SSSSSSSS"),
        (["margin = 0.1"], "========"),
        (["file = 'sort'; margin_time = 1e-4"], "SSSS===="),
        (["file = 's*.json'; benchmark = 'b?se'; axes = 'T=I8'; margin = 0.1"], "==SS==SS"),
        (["axes = ['T=F64', 'N=2..']; accept = 0.08"], "SSSASSSA"),
        (["axes = { T = 'F64', N = [1, 3] }; accept = '8%'"], "SSASSSAS"),
        (["accept = 0.04"], "SSSSSSSS"),
        (
            ["margin = 0.1", "file = 'scan'; margin = 0.01", "axes = 'N=1'; accept = 0.1"],
            "ASAS====",
        ),
        (["ignore = true", "file = 'sort'; axes = 'N=2'; ignore = false"], "SS"),
    ],
)
def test_policies_choose_rows_and_the_last_word_counts(sides, config, policies, expected):
    report = compare(*sides, config=config(*policies))
    assert (letters(report), report.ignored) == (expected, 8 - len(expected))
    assert not any("policy" in warning for warning in report.warnings)


def test_an_accepted_slowdown_is_shown_with_its_reason_and_trips_no_gate(command, sides, config):
    gates = [f"--fail-on={gate}" for gate in ("slow", "confirmed-slow", "regression", "ambiguous")]
    path = config("accept = 0.08; reason = 'Checks its bounds now'", "margin = 0.01; reason = 'x'")
    status, out, _ = command("compare", *sides, "--config", path, *gates)
    assert (status, "SLOW" in out, "Checks its bounds now" in out) == (0, True, True)
    assert command("compare", *sides, "--config", config("accept = 0.04"), *gates).status == 3
    report = compare(*sides, config=config("accept = 0.04"))
    assert report.rows[0].message.endswith("more than the 4% which a policy accepts.")


@pytest.mark.parametrize(
    ("status", "change", "fields", "accepted"),
    [
        (Status.AMBG, 0.05, {}, True),
        (Status.AMBG, 0.01, {}, False),
        (Status.AMBG, 0.05, {"reason": "shape_changed"}, False),
        (Status.AMBG, -0.05, {}, False),
        (Status.FAST, -0.05, {}, False),
        (Status.SAME, 0.01, {}, False),
    ],
)
def test_only_what_looks_slower_is_accepted(status, change, fields, accepted):
    assert Overrides(accept=0.08).mark(row(status, change=change, **fields)).accepted is accepted


@pytest.mark.parametrize(
    ("policy", "status"),
    [
        ("accept = 0.08", 3),
        ("accept = '200%'", 0),
        ("margin = 0.5", 3),
        ("benchmark = 'large'; ignore = true", 3),
        ("benchmark = 'large'; ignore = true; [[policy]]; margin = 0.1", 0),
        ("benchmark = 'large'; ignore = true; [[policy]]; accept = 0.08", 0),
    ],
)
def test_policies_apply_to_memory(command, tmp_path, config, policy, status):
    paths = []
    for side, sizes in ("ref", (1000, 1000)), ("cmp", (1080, 3000)):
        path = write_result(tmp_path / f"{side}.json", State(), State(benchmark="large"))
        document = json.loads(path.read_text())
        for benchmark, size in zip(document["benchmarks"], sizes, strict=True):
            data = [{"name": "value", "type": "int64", "value": str(size)}]
            summary = {"tag": "peak", "name": "peak", "hint": "bytes", "data": data}
            benchmark["states"][0]["summaries"].append(summary)
        path.write_text(json.dumps(document))
        paths.append(path)
    assert command("compare", *paths, "--config", config(policy), "--fail-on=memory")[0] == status


def test_ignoring_covers_one_sided_and_broken_states(command, tmp_path, config):
    ref = write_result(tmp_path / "a.json", *(State(benchmark=name) for name in ("a", "x1", "x2")))
    broken = State(benchmark="x1", skip="Unexpected error: out of memory")
    cmp = write_result(tmp_path / "b.json", State(samples(seed=1), benchmark="a"), broken)
    path = config("benchmark = 'x*'; ignore = true")
    outcome = command(
        "compare", ref, cmp, "--config", path, "--fail-on=missing", "--fail-on=broken"
    )
    assert (outcome.status, outcome.err, "2 rows ignored" in outcome.out) == (0, "", True)
    with pytest.raises(RobustcmpError, match="the policies ignore every state"):
        compare(ref, cmp, config=config("ignore = true"))


def idle(report):
    return [warning for warning in report.warnings if "matches nothing" in warning]


@pytest.mark.parametrize("filters", [{}, {"axes": "T=F64"}, {"files": "scan"}])
def test_only_a_policy_that_matches_no_state_at_all_gets_a_warning(sides, config, filters):
    path = config("file = 'sort'; axes = 'T=I8'; margin = 0.1", "file = 'srot'; ignore = true")
    expected = ["the policy for file 'srot' matches nothing"]
    assert idle(compare(*sides, config=path, **filters)) == expected


def test_shards_with_different_policies_merge(sides, config, tmp_path):
    policies = {"scan": "accept = 0.1; reason = 'known'", "sort": "axes = 'N=1'; ignore = true"}
    first, second = (
        saved(compare(*sides, files=name, config=config(policy)), tmp_path / f"{name}.json")
        for name, policy in policies.items()
    )
    twin = saved(load_report(second), tmp_path / "twin.json")
    merged = load_report(first, second, twin)
    assert (letters(merged), merged.ignored, merged.rows[0].policy_reason) == ("AAAASS", 2, "known")


def test_a_policy_that_matches_in_one_shard_gets_no_warning_in_the_whole(sides, config, tmp_path):
    path = config("file = 'sort'; margin = 0.1", "file = 'srot'; margin = 0.1")
    shards = [
        saved(compare(*(side / name for side in sides), config=path), tmp_path / name)
        for name in ("scan.json", "sort.json")
    ]
    assert len(idle(load_report(shards[0]))) == 2
    assert idle(load_report(*shards)) == ["the policy for file 'srot' matches nothing"]


def test_the_nvbench_rule_accepts_but_has_no_margin(sides, config):
    report = compare(*sides, rule="nvbench", config=config("margin = 0.1; accept = 0.1"))
    assert letters(report) == "AAAAAAAA"
    assert "the nvbench rule does not hold times against the margins of policies" in report.warnings


def test_a_dump_and_a_run_folder_keep_policies_and_renames(command, config, tmp_path):
    path = config(text=EVERY_KEY)
    options = {"rename": ["a=b"], "ignore_axes": ["Seed"]}
    request = make_request({"config": path, "files": "s*", "benchmarks": "b*", **options})
    assert request.renames == ({"cub.copy": 'größe \x7f="x"', "a": "b"}, ("Stream", "Seed"))
    assert request.policies[0].overrides == Overrides(0.1, 2e-6, None, 1.5, "a\nb")

    Manifest(path.parent, Experiment({"ref": ["a"], "cmp": ["a"]}), request).save()
    assert Manifest.read(path.parent).request == request

    dump = command(
        "compare", "--dump-config", "--config", path, "--rename=a=b", "--ignore-axis=Seed"
    )
    (tmp_path / "dump.toml").write_text(dump.out, encoding="utf-8")
    again = make_request({"config": tmp_path / "dump.toml", "files": "s*", "benchmarks": "b*"})
    assert again._replace(given=request.given) == request


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[policy]\nmargin = 0.1", "with double brackets"),
        ("[[policies]]\nmargin = 0.1", "did you mean 'policy'?"),
        (
            "[[policy]]\nignore = true\n[[policy]]\nfiles = 'a'",
            "policy 2: has the unknown key 'files'",
        ),
        ("[[policy]]\nfile = 'a'\nreason = 'b'", "policy 1: sets none of"),
        ("[[policy]]\nmargin = 5", "margin must be a fraction below 1"),
        ("[[policy]]\naccept = 8", "accept must be a fraction below 1"),
        ("[[policy]]\naccept = '-8%'", "accept must be a fraction below 1"),
        ("[[policy]]\nignore = 'yes'", "ignore must be true or false"),
        ("[[policy]]\nfile = []\nignore = true", "file is empty"),
        ("[[policy]]\nbenchmark = ''\nignore = true", "benchmark must be text"),
        ("[[policy]]\naxes = 'T'\nignore = true", "is not NAME=VALUE"),
        ("[[policy]]\naxes = { N = { min = 4 } }\nignore = true", "axes.N must be a value"),
        ("[rename]\ncub.copy = 'x'", "starts with 'cub' needs quotes"),
        ("[bootstrap]\nignore_axes = ['S']", "'ignore_axes' belongs above the first table"),
        ("[[policy]]\nignore = true\nignore_axes = ['S']", "unknown key 'ignore_axes'"),
        ("[rename]\nignore_axes = ['S']", "'ignore_axes' belongs above the first table"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(command, config, text, cause):
    status, out, err = command("compare", "--dump-config", "--config", config(text=text))
    assert (status, out, "c.toml: " in err) == (1, "", True)
    assert cause in err
