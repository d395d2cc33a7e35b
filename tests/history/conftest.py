from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from robustcmp.history import record_api


@pytest.fixture(autouse=True)
def noon(monkeypatch):
    """The time of commits and of the first recording, so that no test straddles midnight."""
    start = datetime(2026, 4, 1, 12, tzinfo=UTC)
    monkeypatch.setattr(
        record_api, "_now", (start + timedelta(seconds=n) for n in count()).__next__
    )
    monkeypatch.setenv("GIT_COMMITTER_DATE", start.isoformat())
    return start
