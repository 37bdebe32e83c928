import pytest

from hwassets_tests.plugins.thermal import HEAT, edit


@pytest.fixture
def thermal(bench):
    """A lab with the example plugin and two readings."""
    edit(bench)
    bench.configure('plugins = ["thermal.py"]')
    bench.drop("gpu/heat.csv", HEAT)
    bench.ingest()
    return bench
