"""Exit statuses, gates and the bulk script of `robustcmp compare`."""

import runpy

import numpy as np
import pytest
from builders import H100, State, samples, write_result

from robustcmp.cli import compare_robust

RULES = "bootstrap", "nvbench"
CAUSES = {
    "slow": State(samples(2e-4)),
    "fast": State(samples(5e-5)),
    "ambiguous": State(samples(2e-4), clock=0.99e9),
    "unknown": State(skip="no"),
}


@pytest.fixture
def ref(tmp_path):
    return write_result(tmp_path / "ref/run.json", State())


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("cause", [*CAUSES, "missing"])
def test_only_the_matching_gate_trips(command, ref, tmp_path, rule, cause):
    steady = State(benchmark="steady")  # with nothing judged, the status would be 1
    write_result(ref, State(), steady)
    states = (
        [CAUSES[cause], steady] if cause in CAUSES else [State(), steady, State(benchmark="new")]
    )
    options = ref, write_result(tmp_path / "cmp.json", *states), "--rule", rule
    plain = command("compare", *options)
    others = [f"--fail-on={gate}" for gate in (*CAUSES, "missing") if gate != cause]
    assert (plain.status, command("compare", *options, *others).status) == (0, 0)
    gated = command("compare", *options, *others, "--fail-on", cause)
    assert (gated.status, gated.out) == (3, plain.out)
    assert f"--fail-on {cause}: 1 row" in gated.err


@pytest.mark.parametrize("rule", RULES)
def test_a_bad_file_outranks_a_gate_and_stops_no_other(command, ref, tmp_path, rule):
    write_result(tmp_path / "cmp/run.json", CAUSES["slow"])
    write_result(tmp_path / "ref/cut.json", State())
    (tmp_path / "cmp/cut.json").write_text('{"meta": ')
    outcome = command("compare", ref.parent, tmp_path / "cmp", "--fail-on", "slow", "--rule", rule)
    assert outcome.status == 1
    assert "SLOW" in outcome.out
    assert "cut.json" in outcome.err


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--no-such-option", 2),
        ("--ign", 2),
        ("third.json", 2),
        ("--preset lax", 2),
        ("--rule legacy", 2),
        ("--threshold-diff nan", 2),
        ("--threshold-diff=-1", 2),
        ("--margin 0.05", 2),
        ("--reference-devices x", 2),
        ("--bulk-debug-python stdout --format json", 2),
        ("--bulk-debug-python run.json", 2),
        ("--reference-devices 4", 1),
        ("--reference-devices 0 --compare-devices 0,0", 1),
        ("-a N", 1),
        ("-b nothing", 1),
    ],
)
def test_bad_options(command, ref, options, status):
    outcome = command("compare", ref, ref, *options.split())
    assert (outcome.status, outcome.out) == (status, "")
    assert "error: " in outcome.err


def test_another_model_takes_ignore_devices(command, ref, tmp_path):
    cmp = write_result(tmp_path / "cmp.json", State(), devices=[H100 | {"name": "NVIDIA A100"}])
    assert command("compare", ref, cmp).status == 1
    status, out, _ = command("compare", ref, "--ignore-devices", cmp)
    assert status == 0
    assert "## [0] NVIDIA H100 80GB HBM3 vs. [0] NVIDIA A100" in out


def test_both_names_are_one_command(command, ref, capsys):
    outcome = command("compare", ref, ref)
    assert (compare_robust([str(ref), str(ref)]), *capsys.readouterr()) == outcome


def test_the_bulk_script_loads_the_shown_rows_from_anywhere(command, tmp_path, monkeypatch):
    name = "x'''\"\"\"\\\n# NVB-BULK-END\nraise SystemExit ##[error] {rows} é"
    monkeypatch.chdir(tmp_path)
    for side, time in ("ref'#", 1e-4), ("cmp", 2e-4):
        states = State(axes={"N": 1}), State(samples(time), {name: name}, name)
        write_result(tmp_path / f"{side}.json", *states, State(benchmark="idle", skip=name))
    options = "compare", "ref'#.json", "cmp.json", "--threshold-diff", 5
    plain = command(*options)
    assert command(*options, "--bulk-debug-python", "new/bulk.py") == plain
    text = (tmp_path / "new/bulk.py").read_text(encoding="ascii")
    assert command(*options, "--bulk-debug-python", "stdout").out == plain.out + text
    assert (text.count("# NVB-BULK-END"), text.count("##[")) == (1, 0)
    monkeypatch.chdir(tmp_path / "new")
    script = runpy.run_path("bulk.py")
    changed, skipped = script["bulk_rows"]
    assert changed["benchmark"] == changed["axis_values"][0]["value"] == name
    assert (changed["status"], skipped["status"]) == ("SLOW", "????")
    data = script["load_bulk_data"](changed)
    assert np.array_equal(data["reference_samples"], samples(1e-4).astype("f4"))
    assert np.array_equal(data["compare_samples"], samples(2e-4).astype("f4"))
    assert set(script["load_bulk_data"](skipped).values()) == {None}


def test_an_unwritable_script_is_refused_before_the_inputs_are_read(command, ref):
    status, out, err = command("compare", "a.json", "b.json", "--bulk-debug-python", ref / "x.py")
    assert (status, out) == (1, "")
    assert "x.py: cannot be written" in err


def test_a_benchmark_that_threw_is_warned_of(command, tmp_path):
    ref = write_result(tmp_path / "ref.json", State(axes={"N": 1}), State(axes={"N": 2}))
    threw = State(axes={"N": 2}, skip="Unexpected error: wrong sum")
    outcome = command(
        "compare", ref, write_result(tmp_path / "cmp.json", State(axes={"N": 1}), threw)
    )
    assert outcome.status == 0
    assert "1 state threw an error, such as bench Device=0 N=2: wrong sum" in outcome.err


def test_another_tool_s_manifest_makes_no_run_folder(command, tmp_path):
    for side in ("ref", "cmp"):
        write_result(tmp_path / side / "run.json", State())
        (tmp_path / side / "manifest.json").write_text('{"commit": "abc"}')
    assert command("compare", tmp_path / "ref", tmp_path / "cmp").status == 0


def test_a_run_folder_is_no_side_and_a_saved_table_no_result(command, examples):
    stored = examples.parent / "tests/stored"
    assert "holds both sides" in command("compare", stored / "run-1", stored / "run-1").err
    table = stored / "report-v1.parquet"
    assert "`robustcmp report` opens" in command("compare", table, table).err
