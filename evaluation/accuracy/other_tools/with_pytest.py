import pytest
import workloads


@pytest.mark.parametrize("name", ["interpret", "digest"])
def test_work(benchmark, name):
    benchmark(getattr(workloads, name))
