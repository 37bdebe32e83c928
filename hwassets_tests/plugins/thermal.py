"""The example plugin, and a file that it reads."""

from hwassets_tests.docs.pages import DOCS

THERMAL = (DOCS / "examples/thermal.py").read_text()
HEAT = "second,celsius\n0,41.5\n1,63\n"
READINGS = "SELECT device, celsius FROM temperatures ORDER BY ALL"


def edit(bench, *replacements):
    """Makes the lab's plugin the example, with each (old, new) replaced."""
    code = THERMAL
    for old, new in replacements:
        assert old in code
        code = code.replace(old, new)
    (bench.root / "thermal.py").write_text(code)
