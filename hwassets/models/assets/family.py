"""The family of the models that the factories in hwassets.toml make."""

import json

from hwassets.base.hashes import content_version
from hwassets.lab.building.builds import BuildInputs
from hwassets.lab.lab import Lab
from hwassets.models.assets.families import Family, Model
from hwassets.models.settings import FactorySettings, ModelsSettings
from hwassets.models.subject import Factory


class Factories(Family):
    def configs(self, lab: Lab) -> list[str]:
        return list(_factories(lab))

    def model_settings(self, lab: Lab, config: str) -> dict[str, str]:
        """Returns the factory's arguments, and the content of its files."""
        stated = _factories(lab)[config]
        files = {stated.factory: Factory(stated.factory, folder=lab.paths.root).file}
        files |= {name: lab.paths.named(name) for name in stated.depends_on}
        hashes = {name: content_version(path) for name, path in files.items()}
        return hashes | {"arguments": json.dumps(stated.arguments, sort_keys=True, default=str)}

    def model(self, lab: Lab, inputs: BuildInputs) -> Model:
        stated = _factories(lab)[inputs.partition.config or ""]
        return Model(Factory(stated.factory, stated.arguments, lab.paths.root, stated.depends_on))


def _factories(lab: Lab) -> dict[str, FactorySettings]:
    return lab.settings().section(ModelsSettings).factories


FAMILY = Factories()
