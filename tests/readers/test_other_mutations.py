"""Whatever stands in another tool's result, it gives a report or one clear error."""

import copy
import json
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from other_formats import google_benchmark, pyperf, pytest_benchmark, pytest_case, repetition, write

from robustcmp import RobustcmpError, compare, load_results

pytestmark = pytest.mark.filterwarnings("error")

TIMES = [1e-6, 1.1e-6, 0.9e-6, 1.05e-6, 0.95e-6]
COUNTERS = {"items_per_second": 1e6, "peak_bytes": 8}
STATS = {"rounds": 9, "mean": 2, "stddev": 1, "min": 1, "max": 4, "q1": 1, "median": 2, "q3": 3}
DOCUMENTS = [
    google_benchmark(
        *(repetition("a/1", time * 1e9, **COUNTERS) for time in TIMES),
        *(repetition("b", 5, aggregate_name=name, repetitions=9) for name in ("mean", "stddev")),
        caches=[{"size": 1024}],
        mhz_per_cpu=2000,
        date="2026-01-01T00:00:00+01:00",
    ),
    pyperf("a/1", [TIMES, TIMES[:2]], cpu_model_name="Xeon", cpu_config="governor:powersave"),
    pyperf("a", [[8], [9]], unit="byte"),
    pytest_benchmark(
        pytest_case(
            "a[1-b]", TIMES, params={"n": 1, "f": "UNSERIALIZABLE[f]"}, extra_info=COUNTERS
        ),
        pytest_case("b", TIMES, stats=STATS, options={"timer": "time"}),
    ),
]
NUMBERS = [0, -1, 5e-324, 1e-300, 9e29, 1e99, 1.79e308, 2**64, 10**400, math.inf, math.nan]
VALUES = [*NUMBERS, None, True, "", "nan", "\ud800", "a|b\n{}", [], [None], {}, {"a": []}]
CAUSES = (
    r"FILE: (the [a-z ]+|benchmark .+) is malformed: \S"
    r"|FILE: (has pyperf's format|is JSON, but not an? .*result)"
    r"|nothing to compare: no state is on both sides"
)


def places(value, path=()):
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, child in inner:
        yield (*path, key)
        yield from places(child, (*path, key))


CASES = [(index, place) for index, one in enumerate(DOCUMENTS) for place in places(one)]


@settings(max_examples=200)
@given(st.sampled_from(CASES), st.sampled_from(VALUES))
def test_any_one_value_gives_a_report_or_an_error(tmp_path_factory, case, value):
    folder, (index, (*parents, key)) = tmp_path_factory.getbasetemp(), case
    holder = changed = copy.deepcopy(DOCUMENTS[index])
    for parent in parents:
        holder = holder[parent]
    holder[key] = value
    sides = write(folder / "sound.json", DOCUMENTS[index]), write(folder / "changed.json", changed)
    try:
        report = compare(*sides)
    except RobustcmpError as error:
        assert re.match(CAUSES, str(error).replace(str(sides[1]), "FILE"), re.DOTALL), error
    else:
        assert len(json.loads(report.to_json(), parse_constant=pytest.fail)["rows"]) > 0
        assert "# Summary" in report.render()
        assert len(load_results(sides[1])) >= len(report.rows)
