"""The family of the models that the factories in hwassets.toml make."""

import json
from pathlib import PurePath

from hwassets.base.hashes import content_version
from hwassets.base.origins import derived_origin
from hwassets.lab.building.builds import BuildInputs
from hwassets.lab.lab import Lab
from hwassets.models.assets.checkpoint_versions import Checkpoint, checkpoints_matching
from hwassets.models.assets.families import Family, Model, Recipe
from hwassets.models.assets.remembering import until_the_lab_changes
from hwassets.models.factories.factory import Factory, StoredCheckpoint
from hwassets.models.settings import ModelsSettings
from hwassets.models.user_functions import UserFunction


class Factories(Family):
    def configs(self, lab: Lab) -> list[str]:
        return list(_recipes(lab))

    def recipe(self, lab: Lab, config: str) -> Recipe:
        return _recipes(lab)[config]

    def checkpoints(self, lab: Lab) -> dict[str, Checkpoint]:
        return {config: recipe.checkpoint for config, recipe in _recipes(lab).items() if recipe.checkpoint}

    def model_settings(self, lab: Lab, config: str) -> dict[str, str]:
        """Returns the factory's arguments, and the content of its files."""
        recipe = self.recipe(lab, config)
        files = {recipe.stated.function: UserFunction(recipe.stated.function, lab.paths.root).file}
        files |= {name: lab.paths.named(name) for name in recipe.stated.depends_on}
        settings = {name: content_version(path) for name, path in files.items()}
        settings["arguments"] = json.dumps(recipe.stated.all_arguments, sort_keys=True, default=str)
        return settings | ({"checkpoint": recipe.checkpoint.source.source_id} if recipe.checkpoint else {})

    def model(self, lab: Lab, inputs: BuildInputs) -> Model:
        recipe = self.recipe(lab, inputs.partition.config or "")
        stated, checkpoint = recipe.stated, recipe.checkpoint
        stored = None
        if checkpoint:
            stored = StoredCheckpoint(checkpoint.copy(lab), PurePath(checkpoint.path).name.removesuffix(".gz"))
        factory = Factory(stated.function, stated.all_arguments, lab.paths.root, stated.depends_on, stored)
        return Model(factory, derived_origin("measured", checkpoint and checkpoint.origin))

    def about_settings(self, lab: Lab) -> list[str]:
        used = {recipe.model for recipe in _recipes(lab).values()}
        return [
            f"no ingested checkpoint matches {stated.checkpoints!r}, the pattern of the factory {name}"
            for name, stated in lab.settings().section(ModelsSettings).factories.items()
            if name not in used
        ]


@until_the_lab_changes
def _recipes(lab: Lab) -> dict[str, Recipe]:
    """A factory is one config, or with a pattern one for each checkpoint: NAME.CHECKPOINT."""
    recipes = {}
    for name, stated in lab.settings().section(ModelsSettings).factories.items():
        if stated.checkpoints is None:
            recipes[name] = Recipe(name, stated)
        else:
            found = checkpoints_matching(lab, stated.checkpoints)
            recipes |= {f"{name}.{own}": Recipe(name, stated, checkpoint) for own, checkpoint in found.items()}
    return recipes


FAMILY = Factories()
