"""Declares the PIM domain."""

from hwassets.base.release import SHIPPED_SQL
from hwassets.pim import commands, settings
from hwassets.pim.assets.compiling import PimCompiled
from hwassets.pim.assets.estimating import PimEstimates, PimsimRuns, PimSimulations
from hwassets.pim.assets.files import PimArtifacts, PimReports
from hwassets.pim.readers.artifact_files import ARTIFACT_FILE, ARTIFACT_FOLDER, PERIODIC_REPORT
from hwassets.pim.readers.simulator_reports import SIMULATOR_REPORT
from hwassets.plugins import Demo, Domain, ReportSection

DOMAIN = Domain(
    name="pim",
    readers=(ARTIFACT_FOLDER, ARTIFACT_FILE, PERIODIC_REPORT, SIMULATOR_REPORT),
    assets=(PimArtifacts, PimReports, PimCompiled, PimEstimates, PimSimulations, PimsimRuns),
    sql=SHIPPED_SQL / "pim",
    report=(ReportSection("PIM", ("pim_speeds",), ((PimEstimates.name, "timeline"),)),),
    commands=(commands.pim,),
    settings=(("pim", settings.PimSettings, settings.HELP),),
    demo=Demo(settings='[pim]\nmodels = ["vgg8"]\n'),
)
