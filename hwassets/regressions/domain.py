"""Declares regressions to the lab. It is a domain with no readers, and judges the results of all the others."""

from typing import Any

from hwassets.base.release import SHIPPED_SQL
from hwassets.plugins import Domain, PublishHook
from hwassets.regressions import settings
from hwassets.regressions.state.tables import JUDGING_TABLES


def _store_commits(lab: Any, transaction: Any) -> None:
    stated = lab.settings()
    if (stated.section(settings.RegressionSettings).repositories or stated.suites) and not lab.is_scratch:
        from hwassets.regressions.repositories import store_commits

        store_commits(lab, transaction)


DOMAIN = Domain(
    name="regressions",
    sql=SHIPPED_SQL / "regressions",
    settings=(
        ("regressions", settings.RegressionSettings, settings.REGRESSIONS_HELP),
        ("notify", settings.NotifySettings, settings.NOTIFY_HELP),
    ),
    publish_hook=PublishHook("hwassets.regressions.state.hook:Judging", JUDGING_TABLES, _store_commits),
)
