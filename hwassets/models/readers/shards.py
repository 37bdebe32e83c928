"""Sorts the weight files of a model folder into checkpoints, as transformers and diffusers would load them.

A checkpoint is one file, or the shards that an index names. Shards with no index are told by their numbers.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePath

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.json_records import load_json
from hwassets.base.readers import Notes
from hwassets.models.readers.hugging_face import SHARD, is_index, is_weights


@dataclass(frozen=True)
class CheckpointFiles:
    parts: list[PurePath]
    """It may name a shard that is missing."""
    note: str | None = None


def checkpoint_files(folder: Path, files: list[PurePath], notes: Notes) -> dict[PurePath, CheckpointFiles]:
    """Returns each checkpoint by the name that it would have as one file, or by its own first file if that is taken."""
    weights = [file for file in files if is_weights(file) and file.suffix != ".onnx"]
    indexed = _indexed_shards(folder, files, weights, notes)
    listed = {shard for shards in indexed.values() for shard in shards}
    found: dict[PurePath, CheckpointFiles] = {}
    unlisted = defaultdict[PurePath, list[PurePath]](list)
    for file in (file for file in weights if file not in listed):
        if SHARD.search(file.name):
            unlisted[file.with_name(SHARD.sub("", file.name))].append(file)
        else:
            found[file] = CheckpointFiles([file])
    for index, shards in indexed.items():
        whole = _as_one_file(index)
        if whole in found:  # save_pretrained leaves an older whole file in place, and from_pretrained then loads that
            found[index] = CheckpointFiles(shards, f"{whole.name} is loaded in place of these shards")
        elif stale := unlisted.pop(whole, None):
            note = f"shards that its index does not name are not counted, such as {stale[0].name}"
            found[whole] = CheckpointFiles(shards, note)
        else:
            found[whole] = CheckpointFiles(shards)
    for whole, shards in unlisted.items():
        sets = _complete_sets(shards)
        if len(sets) == 1 and whole not in found:
            found[whole] = CheckpointFiles(sets[0])
        else:
            found |= {
                parts[0]: CheckpointFiles(parts, "no index says that these shards are the model") for parts in sets
            }
    return found


def _indexed_shards(
    folder: Path, files: list[PurePath], weights: list[PurePath], notes: Notes
) -> dict[PurePath, list[PurePath]]:
    indexed = {}
    for index in filter(is_index, files):
        try:
            shards = _listed_shards(folder, index)
        except Refusal as error:
            notes.problem(None, f"{index}: {error}")
            continue
        if set(shards).intersection(weights):  # a download of other files often brings the index along
            indexed[index] = shards
    return indexed


def _listed_shards(folder: Path, index: PurePath) -> list[PurePath]:
    stated = load_json(Content(folder / index))
    places = stated.get("weight_map") if isinstance(stated, dict) else None
    if not isinstance(places, dict) or not all(isinstance(name, str) and "/" not in name for name in places.values()):
        raise Refusal("it has no weight_map that names files beside it")
    return sorted({index.parent / name for name in places.values()})


def _as_one_file(index: PurePath) -> PurePath:
    """Both m.safetensors.index.fp16.json and the older m.safetensors.fp16.index.json stand for m.fp16.safetensors."""
    words = index.stem.split(".")
    extension = "safetensors" if "safetensors" in words else "bin"
    return index.with_name(".".join([*(word for word in words if word not in ("index", extension)), extension]))


def _complete_sets(shards: list[PurePath]) -> list[list[PurePath]]:
    """Groups shards by their stated count. A set gets the first shard that it lacks, so that reading reports it."""
    by_count = defaultdict[int, dict[int, PurePath]](dict)
    for shard in shards:
        number, count = map(int, SHARD.findall(shard.name)[0])
        by_count[count][number] = shard
    sets = []
    for count, present in by_count.items():
        parts = list(present.values())
        missing = next((number for number in range(1, count + 1) if number not in present), None)
        sets.append(parts if missing is None else [*parts, _renumbered(parts[0], missing)])
    return sets


def _renumbered(shard: PurePath, number: int) -> PurePath:
    return shard.with_name(SHARD.sub(lambda found: f"-{number:0{len(found[1])}}-of-{found[2]}", shard.name))
