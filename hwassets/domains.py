"""Every domain's readers and tables, added together."""

from hwassets.cktile.catalog import CATALOG as CKTILE
from hwassets.mlpf.catalog import CATALOG as MLPF
from hwassets.models.catalog import CATALOG as MODELS
from hwassets.pim.catalog import CATALOG as PIM
from hwassets.spmv.catalog import CATALOG as SPMV
from hwassets.toolchain.catalog import CATALOG as TOOLCHAIN

# The matrix reader takes any archive that is left, and CK Tile's log reader searches a whole file.
CATALOG = MLPF + MODELS + PIM + TOOLCHAIN + SPMV + CKTILE
