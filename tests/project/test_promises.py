"""A program written against a release keeps working in every later one."""

from pathlib import Path

import pytest
from project.surface import facts

RELEASES = sorted(Path(__file__).with_name("released").glob("*.txt"))


@pytest.fixture(scope="module")
def offered():
    return set(facts())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_a_release_offered_is_lost(release, offered):
    promised = {fact for fact in release.read_text().splitlines() if "required " not in fact}
    assert len(promised) > 500
    assert sorted(promised - offered) == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_no_released_function_requires_a_new_argument(release, offered):
    promised = set(release.read_text().splitlines())
    functions = {fact.split()[1].partition("(")[0] for fact in promised if "(" in fact}
    required = {fact for fact in offered - promised if fact.startswith("required ")}
    assert [fact for fact in required if fact.split()[1].partition("(")[0] in functions] == []
