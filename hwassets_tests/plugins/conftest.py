from hwassets_tests.plugins.thermal import HEAT, edit
from hwassets_tests.support.bench import shared_lab


@shared_lab
def thermal(bench):
    """A lab with the example plugin and two readings."""
    edit(bench)
    bench.configure('plugins = ["thermal.py"]')
    bench.drop("gpu/heat.csv", HEAT)
    bench.ingest()
