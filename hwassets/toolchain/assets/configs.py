"""The configs for Kneron's toolchain."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.keys import fingerprint
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import BulkComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.toolchain import configs
from hwassets.toolchain.choices import Choices
from hwassets.toolchain.settings import ToolchainSettings
from hwassets.toolchain.tables import CONFIGS


def _choices(lab: Lab) -> dict[Partition, Choices]:
    return {
        Partition(f"kdp{chosen.platform}", name): chosen
        for name, chosen in lab.settings().section(ToolchainSettings).named_configs()
    }


def _template(lab: Lab) -> dict[str, object]:
    path = lab.settings().section(ToolchainSettings).template
    return configs.load_template(lab.paths.named(path) if path else None)


class ToolchainConfigs(BulkComputedAsset):
    name = "toolchain_configs"
    scheme = PartitionScheme("toolchain")  # Dagster would split a backfill over a grid into a run for each row
    tables = (CONFIGS,)
    code_version = str(configs.VERSION)
    prunes = True

    def partitions(self, lab: Lab) -> list[Partition]:
        return list(_choices(lab))

    def default_partitions(self, lab: Lab) -> list[Partition]:
        asked, built = "toolchain" in lab.settings().model_fields_set, lab.state().partitions(self.name)
        return self.partitions(lab) if asked or built else []

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        try:
            template = fingerprint(_template(lab))
        except HwassetsError as error:  # each partition fails with this when it is built
            template = str(error)
        choices = _choices(lab)
        for partition in partitions:
            settings = asdict(choices[partition]) if partition in choices else {}
            yield self.built_from(partition, settings=settings | {"template": template})

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        chosen = _choices(lab).get(inputs.partition)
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
        row["analysis_arguments"] = json.dumps(arguments, sort_keys=True)
        return Built(1, [CONFIGS.batch([row])], files, {name: name for name in files})
