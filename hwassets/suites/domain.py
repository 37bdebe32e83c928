"""Declares suites to the lab. Each entry of [suites] is an asset."""

from typing import Any

from hwassets.base.release import SHIPPED_SQL
from hwassets.plugins import Demo, Domain, ReportSection
from hwassets.suites import demo
from hwassets.suites.tables import BISECTION_STEPS, BISECTIONS, SUITE_RUNS


def _suite_assets(lab: Any) -> list[Any]:
    if not lab.settings().suites:
        return []
    from hwassets.lab.building.hosts import is_elsewhere
    from hwassets.suites.asset import SuiteAsset

    suites = lab.settings().suites.items()
    return [SuiteAsset(name, any(is_elsewhere(lab, one) for one in stated.devices or ())) for name, stated in suites]


DOMAIN = Domain(
    name="suites",
    tables=(SUITE_RUNS, BISECTIONS, BISECTION_STEPS),
    sql=SHIPPED_SQL / "suites",
    report=(ReportSection("Suites", ("bisected", "suite_failures")),),
    stated_assets=_suite_assets,
    demo=Demo(demo.SETTINGS, demo.write_repository, next_commands=(f"run {demo.SUITE} --against main~8",)),
)
