"""--file, -b and -a."""

import json

import pytest
from builders import State, samples, write_result

from robustcmp import compare

STATES = [
    ("copy", {"Elements": 1 << 10, "T": "I32"}),
    ("copy", {"Elements": 1 << 20, "T": "I32"}),
    ("copy", {"Elements": 1 << 20, "T": "pair<a,b>"}),
    ("scan", {"Elements": 1 << 10, "X": 0.1}),
    ("scan", {"Elements": 1 << 20, "X": 1 / 3}),
    ("shift", {"By": -1, "Shape": "[2,3]"}),
    ("shift", {"By": 1024, "Shape": "1.10"}),
]


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filters")
    return [
        write_result(
            folder / f"{side}.json",
            *(
                State(
                    samples(size=50, seed=10 * side + n), axes, name, overhead=(20 + 9 * n) * 1e-6
                )
                for n, (name, axes) in enumerate(STATES)
            ),
        )
        for side in (0, 1)
    ]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ("-b scan", [3, 4]),
        ("-b shift -b copy", [0, 1, 2, 5, 6]),
        ("-a Elements=1048576", [1, 2, 4]),
        ("-a Elements=2^20", [1, 2, 4]),
        ("-a Elements[pow2]=20", [1, 2, 4]),
        ("-a Elements[pow2]=[10,20]", [0, 1, 2, 3, 4]),
        ("-a Elements=[2^10,7]", [0, 3]),
        ("-b s*", [3, 4, 5, 6]),
        ("-b *c* -a Elements=2^10", [0, 3]),
        ("-a Elements=2^10..2^20", [0, 1, 2, 3, 4]),
        ("-a Elements=1025..", [1, 2, 4]),
        ("-a Elements=..1e6", [0, 3]),
        ("-a Elements[pow2]=11..20", [1, 2, 4]),
        ("-a Elements[pow2]=[8:12]", [0, 3]),
        ("-a Elements[pow2]=[4:20:4]", [1, 2, 4]),
        ("-a By=[-5..-1,2000..]", [5]),
        ("-a X=0.1..0.2", [3]),
        ("-a X=0.2..0.33333", [4]),
        ("-a Shape=1..2", [6]),
        ("-a By=2^10", [6]),
        ("-a By=-1", [5]),
        ("-a X=0.10000000000000001", [3]),
        ("-a X=1e-1", [3]),
        ("-a X=0.33333", [4]),
        ("-a T=pair<a,b>", [2]),
        ("-a Shape=[2,3]", [5]),
        ("-a Shape=1.10", [6]),
        ("-a Elements=2^20 -a T=I32", [1]),
        ("-b copy -a Elements=2^10 -b scan", [0, 3, 4]),
        ("-a Elements=2^10 -b copy -b scan", [0, 3]),
        ("-b copy -a Elements=2^10 -b copy -a T=pair<a,b>", [0, 2]),
    ],
)
def test_a_filter_keeps_its_rows_unchanged(command, sides, filters, kept):
    def rows(*arguments):
        report = json.loads(command("compare", *sides, "--format", "json", *arguments).out)
        # What could be detected depends on the number of rows.
        return [row | {"detectable_change": None} for row in report["rows"]]

    every_row = rows()
    assert rows(*filters.split()) == [every_row[index] for index in kept]


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        ("-b Scann", "no benchmark is named 'Scann'; did you mean 'scan'?"),
        ("-b copy -b scna", "did you mean 'scan'?"),
        ("-a elements=4", "no axis is named 'elements'; did you mean 'Elements'?"),
        ("-b scan -a T=I32", "no axis is named 'T'"),
        ("-a T=i32", "did you mean 'I32'?"),
        ("-a Elements=1000000", "did you mean '2^20'?"),
        ("-a Shape=1.1", "did you mean '1.10'?"),
        ("-a Elements=2^10 -a X=0.33333", "no state passes all the filters together"),
        ("-b x*", "no benchmark is named 'x*'"),
        ("-a Elements=2^21..", "which runs from 2^10 to 2^20"),
        ("-a Elements=2^20..2^10", "a range starts with its lower end"),
        ("-a Elements>=4", "A range is written LOW..HIGH"),
        ("--file 2.json", "no file matches '2.json'; did you mean '1.json'?"),
        ("-a Elements", "is not NAME=VALUE"),
        ("-a Elements=[]", "is not NAME=VALUE"),
        ("-a Elements[pow2]=x", "takes whole exponents"),
    ],
)
def test_a_filter_that_matches_nothing_is_an_error(command, sides, filters, cause):
    status, out, err = command("compare", *sides, *filters.split())
    assert (status, out) == (1, "")
    assert cause in err


def test_the_library_scopes_filters_with_pairs(sides):
    report = compare(*sides, benchmarks=[("copy", ["T = I32"]), "scan"], axes="Elements=[ 2^20 ]")
    assert [(row.benchmark, row.axes) for row in report.rows] == [STATES[1], STATES[4]]


def test_a_filter_need_only_match_in_one_file_and_also_narrows_the_one_sided_list(tmp_path):
    for side in "ref", "cmp":
        write_result(tmp_path / side / "a.json", State(benchmark="copy"))
        write_result(tmp_path / side / "b.json", State(benchmark=f"only in {side}"))
    report = compare(tmp_path / "ref", tmp_path / "cmp", benchmarks="copy")
    assert ([row.file for row in report.rows], report.unmatched) == (["a.json"], ())


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("folders")
    files = {"a.json": "f[1]", "a.b.json": "f1", "sub/a.json": "g", "sub/deep/c.json": "g"}
    for side in "ref", "cmp":
        for name, benchmark in files.items():
            write_result(root / side / name, State(samples(size=9), benchmark=benchmark))
        (root / side / "damaged.json").write_text("{")
    return root / "ref", root / "cmp"


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ("a.b", ["a.b.json"]),
        ("a.json", ["a.json", "sub/a.json"]),
        ("./sub/", ["sub/a.json", "sub/deep/c.json"]),
        (["*.b", "*/c.json"], ["a.b.json", "sub/deep/c.json"]),
    ],
)
def test_files_that_are_not_chosen_are_not_read(folders, files, kept):
    report = compare(*folders, files=files)
    assert ([row.file for row in report.rows], report.errors) == (kept, ())


@pytest.mark.parametrize(("name", "kept"), [("f[1]", ["f[1]"]), ("f[12]", ["f1"])])
def test_a_name_is_a_glob_only_if_no_file_has_it_exactly(folders, name, kept):
    assert [row.benchmark for row in compare(*folders, benchmarks=name).rows] == kept
