"""Whatever is done to a valid result, the outcome is a report or an error that names its cause."""

import json
import math
import re

import numpy as np
import pytest
from builders import State, samples, write_result
from documents import fields_of
from hypothesis import example, given, settings
from hypothesis import strategies as st

from robustcmp import RobustcmpError, compare

pytestmark = pytest.mark.filterwarnings("error")

EXTREMES = [0, -1, 1, 4, 5, 5e-324, 1e-300, 2e-30, 1e-9, 9e29, 1e300, 1.79e308, 2**62, 10**400]
numbers = st.sampled_from([*EXTREMES, math.inf, -math.inf, math.nan]) | st.floats()
texts = st.sampled_from(["", "\ud800", "\0", "a|b\n", "int64", "float64", "pow2"]) | st.text()
scalars = st.none() | st.booleans() | numbers | numbers.map(str) | texts
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=2)
options = st.sampled_from(
    [{}, {}, {"rule": "nvbench"}, {"timing": "cpu"}, {"timing": "batch"}, {"axes": "X=0.5"}]
)

NO_SUCH_TIME = r"nothing to compare: no state has a (cpu|batch) time on both sides"
BAD_COUNT = r"FILE: benchmark '\w+' is malformed: nv/\w+/sample_size is .*, not a 64-bit whole"
BAD_SHAPE = [
    NO_SUCH_TIME,
    r"FILE: (meta|the \w+ list|benchmark .+) is malformed: \S",
    r"FILE: .+ ran on device -?\d+, which is not listed",
    r"FILE: has format version .+; upgrade it",
    r"FILE: is JSON, but not an? .*result",
    r"FILE: is (an NVBench \w+ listing|in NVBench's pre-1.0 layout)",
    r"FILE: is over the limit of ",
    r"Device sections do not match: .*FILE",
    r"nothing to compare: (no state is on both sides|the results hold no states)",
    r"'X=0.5' matches no",
]
BAD_TEXT = (
    r"FILE: is (not valid JSON: .+ at line \d+|not JSON text: \S|cut short or damaged)"
    r"|FILE: holds (a bare|several JSON)"
)


class Subject:
    """A valid pair of results, of which one is rewritten for each example."""

    def __init__(self, folder, sidecars):
        self.ref, self.other, self.path = (
            write_result(
                folder / f"{seed}.json",
                State(samples(size=40, seed=seed), {"Elements": 8, "X": 0.5}, batch=9e-5, bytes=64),
                State(axes={"Elements": 16, "X": 0.5}, skip="Too large"),
                State(samples(size=40, seed=seed), {"T": "I32"}, "host", device=None, elements=8),
                sidecars=sidecars,
            )
            for seed in range(3)
        )
        self.content = self.path.read_bytes()

    def check(self, content, options, causes):
        """Each comparison gives a sound report, or an error that matches one of `causes`."""
        self.path.write_bytes(
            content if isinstance(content, bytes) else json.dumps(content).encode()
        )
        ref, path = self.ref, self.path
        meetings = [(ref, path), (path, path)]
        if "rule" not in options:  # The nvbench rule takes one run a side.
            meetings.append(([self.other, path], ref))
        for sides in meetings:
            try:
                report = compare(*sides, **options)
            except RobustcmpError as error:
                message = str(error).replace(str(path), "FILE")
                assert any(re.match(cause, message, re.DOTALL) for cause in causes), message
                continue
            for display in "intervals", "simple", "explain", "legacy":
                assert "# Summary" in report.render(display).encode().decode()
            stored = json.loads(report.to_json().encode(), parse_constant=pytest.fail)
            assert len(stored["rows"]) == sum(report.counts.values()) > 0


@pytest.fixture(scope="module", params=[True, False], ids=["sidecars", "summaries"])
def subject(request, tmp_path_factory):
    return Subject(tmp_path_factory.mktemp("mutations"), request.param)


def places(node):
    """Each (container, key) of a document."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@settings(max_examples=30)
@given(st.data(), options)
def test_any_part_replaced_removed_or_copied(subject, data, options):
    document = json.loads(subject.content)
    for _ in range(data.draw(st.integers(1, 3))):
        everywhere = list(places(document))
        place = st.integers(0, len(everywhere) - 1).map(everywhere.__getitem__)
        (node, key), action = data.draw(place), data.draw(st.integers(0, 3))
        if action == 0:
            del node[key]
        elif action == 1:
            source, source_key = data.draw(place)
            node[key] = json.loads(json.dumps(source[source_key]))
        else:
            node[key] = data.draw(values)
    subject.check(document, options, BAD_SHAPE)


STATISTICS = (
    "sample_size /mean gpu/mean cpu/mean /stdev /min /max /q /median /iqr /time/ clock /bw/"
)


@settings(max_examples=30)
@given(st.dictionaries(st.sampled_from(STATISTICS.split()), numbers, max_size=4), options)
@example({"/mean": 2e-30}, {"timing": "batch"})
@example({"/mean": 1e300}, {"rule": "nvbench"})
@example({"/stdev": 1.79e308}, {})
def test_any_number_in_the_summaries(subject, changes, options):
    document = json.loads(subject.content)
    for tag_part, number in changes.items():
        for field in fields_of(document, tag_part):
            field["value"] = str(number)
    subject.check(document, options, [NO_SUCH_TIME, BAD_COUNT])


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(0, 20), st.binary(max_size=8))
def test_any_bytes_spliced_in(subject, start, length, inserted):
    content = subject.content[:start] + inserted + subject.content[start + length :]
    subject.check(content, {}, [BAD_TEXT, *BAD_SHAPE])


@given(
    st.lists(st.floats(0, 2.0**127, width=32), min_size=1, max_size=6), st.integers(1, 20), options
)
def test_any_samples_that_agree_with_their_summaries(tmp_path_factory, times, repeats, options):
    subject = Subject(tmp_path_factory.getbasetemp() / "any-samples", sidecars=True)
    with np.errstate(all="ignore"):
        write_result(subject.path, State(times * repeats, {"Elements": 8, "X": 0.5}))
    subject.check(subject.path.read_bytes(), options, [NO_SUCH_TIME])
