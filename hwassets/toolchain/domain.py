"""Declares the domain for Kneron's toolchain."""

from hwassets.base.release import SHIPPED_SQL
from hwassets.models.synthetic import write_images
from hwassets.plugins import Demo, Domain, ReportSection
from hwassets.toolchain import commands, settings
from hwassets.toolchain.assets.configs import ToolchainConfigs
from hwassets.toolchain.assets.files import ToolchainReports
from hwassets.toolchain.assets.models import QuantisationPreviews, ToolchainFit
from hwassets.toolchain.readers.reports import REPORT_FILE, REPORT_FOLDER, toolchain_clutter

DOMAIN = Domain(
    name="toolchain",
    readers=(REPORT_FILE, REPORT_FOLDER),
    clutter=(toolchain_clutter,),
    assets=(ToolchainReports, ToolchainConfigs, ToolchainFit, QuantisationPreviews),
    sql=SHIPPED_SQL / "toolchain",
    report=(ReportSection("Kneron", ("kneron_fit", "kneron_speeds"), ((QuantisationPreviews.name, "snr_by_layer"),)),),
    commands=(commands.toolchain,),
    settings=(("toolchain", settings.ToolchainSettings, settings.HELP),),
    demo=Demo(
        settings='[toolchain]\ncalibration = { vgg8 = "samples.npz" }\n',
        write_files=lambda root: write_images(root / "samples.npz"),
    ),
)
