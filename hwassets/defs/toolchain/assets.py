"""The configs, the imported reports, and the list of all Kneron assets."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.keys import fingerprint
from hwassets.base.paths import expand
from hwassets.base.readers import Catalog
from hwassets.defs.partitions import Family
from hwassets.defs.steps import BuiltStep, FedStep, Step
from hwassets.defs.toolchain.models import QuantisationPreviews, ToolchainFit
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell
from hwassets.lab.lab import Lab
from hwassets.toolchain import configs
from hwassets.toolchain.catalog import REPORT_FEED
from hwassets.toolchain.choices import Choices
from hwassets.toolchain.settings import ToolchainSettings
from hwassets.toolchain.tables import CONFIGS


def _choices(lab: Lab) -> dict[Cell, Choices]:
    return {
        Cell(f"kdp{chosen.platform}", name): chosen
        for name, chosen in lab.settings().section(ToolchainSettings).named_configs()
    }


def _template(lab: Lab) -> dict[str, object]:
    path = lab.settings().section(ToolchainSettings).template
    return configs.load_template(lab.paths.root / expand(path) if path else None)


class ToolchainConfigs(BuiltStep):
    asset = "toolchain_configs"
    description = CONFIGS.description
    family = Family("toolchain", flat=True)
    tables = (CONFIGS,)
    code_version = str(configs.VERSION)
    prunes = True

    def cells(self, lab: Lab) -> list[Cell]:
        return list(_choices(lab))

    def default_cells(self, lab: Lab) -> list[Cell]:
        asked, built = "toolchain" in lab.settings().model_fields_set, lab.state().cells(self.asset)
        return self.cells(lab) if asked or built else []

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        return next(iter(self.recipes(lab, [cell])))

    def recipes(self, lab: Lab, cells: Iterable[Cell]) -> Iterable[Recipe]:
        try:
            template = fingerprint(_template(lab))
        except HwassetsError as error:  # each partition fails with this when it is built
            template = str(error)
        choices = _choices(lab)
        for cell in cells:
            settings = {name: str(value) for name, value in asdict(choices[cell]).items()} if cell in choices else {}
            yield Recipe(self.asset, cell, self.code_version, settings=settings | {"template": template})

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        chosen = _choices(lab).get(recipe.cell)
        if chosen is None:
            raise Unavailable("hwassets.toml has no such config")
        arguments = configs.analysis_arguments(chosen)
        contents = {
            f"toolchain/{chosen.key}.json": configs.generate(_template(lab), chosen),
            f"toolchain/analysis/{chosen.key}.json": arguments,
        }
        files = {
            name: configs.write_json(folder / f"{index}.json", values)
            for index, (name, values) in enumerate(contents.items())
        }
        row = asdict(chosen) | {"tag": chosen.tag, "key": chosen.key, "caveat": configs.caveat(chosen)}
        rows = CONFIGS.from_rows([row | {"analysis_arguments": json.dumps(arguments, sort_keys=True)}])
        return Built(1, [(CONFIGS, rows)], files, {name: name for name in files})


class ToolchainReports(FedStep):
    family = Family("toolchain_report", group_name="toolchain")
    inputs = "toolchain_files"


def toolchain_steps(catalog: Catalog) -> list[Step]:
    return [ToolchainReports(REPORT_FEED, catalog), ToolchainConfigs(), ToolchainFit(), QuantisationPreviews()]
