"""Reads a Hugging Face snapshot as one source: each of its ONNX files, and each checkpoint with all of its shards."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath

from hwassets.base.content import Content, check_not_pointer
from hwassets.base.errors import Refusal, is_host_fault
from hwassets.base.files import files_of
from hwassets.base.json_records import load_json
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.models import hugging_face
from hwassets.models.checkpoints import state_dict_of, state_dict_rows
from hwassets.models.hugging_face import SHARD, cache_place, is_index, is_weights
from hwassets.models.naming import part_name
from hwassets.models.onnx_files import data_files, described, model_batches
from hwassets.models.state_dicts import StateDict
from hwassets.models.tables import CHECKPOINT_TENSORS, CHECKPOINTS, ONNX_MODELS, ONNX_OPERATORS

_MAIN_CHECKPOINT = "model.safetensors"


def _own_files(folder: Path) -> list[Path]:
    """Lists a snapshot's files. Those that were dropped straight into the inbox stay sources of their own."""
    is_snapshot = folder.name != "inbox" and hugging_face.is_snapshot(folder, folder)
    return hugging_face.own_files(folder) if is_snapshot else []


def _bundles(folder: Path) -> list[Bundle]:
    own = _own_files(folder)
    if not (weights := [path for path in own if is_weights(path)]):
        return []
    data = [file for path in weights if path.suffix == ".onnx" for file in data_files(path)]
    members = [*weights, *data, *filter(is_index, own), *hugging_face.describing_files(folder, weights)]
    return [Bundle(folder, tuple(dict.fromkeys(members)))]


def snapshot_clutter(folder: Path) -> list[Path]:
    """Lists a snapshot's tokenizer, model card and other side files."""
    own = _own_files(folder)
    is_whole = hugging_face.is_cached_snapshot(folder) or any(map(is_weights, own))
    return own if is_whole else hugging_face.cache_clutter(folder)


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    folder, path = content.path, PurePath(content.name)
    place = cache_place(path)
    snapshot = place.repository if place else (path.name == "onnx" and path.parent.name) or path.name
    files = [PurePath(file.relative_to(folder)) for file in files_of(folder)]
    names = _model_names(snapshot, [file for file in files if file.suffix == ".onnx"])
    for file, parts in ({file: [file] for file in names} | _checkpoints(folder, files, notes)).items():
        shared = {"file": str(file), "repository": place and place.repository}
        shared["revision"] = place.revision if place else hugging_face.downloaded_revision(folder, parts[0])
        try:
            if file in names:
                check_not_pointer(Content(folder / file))
                yield from model_batches(described(folder / file), {"name": names[file], "config": names[file]}, shared)
            else:
                name = snapshot if str(file) == _MAIN_CHECKPOINT else f"{snapshot}:{file}"
                row, tensors = state_dict_rows(_joined(folder, parts), name, {"config": snapshot})
                yield CHECKPOINTS, CHECKPOINTS.from_rows([row | shared | {"exportable": False, "n_files": len(parts)}])
                yield CHECKPOINT_TENSORS, CHECKPOINT_TENSORS.from_rows(tensors)
        except Refusal as error:
            if is_host_fault(error):
                raise
            notes.problem(None, f"{file}: {error}")


def _model_names(snapshot: str, files: list[PurePath]) -> dict[PurePath, str]:
    """Files that would share a name are named by their whole paths."""
    names = {file: part_name(snapshot, file) for file in files}
    counts = Counter(names.values())
    return {file: name if counts[name] == 1 else f"{snapshot}:{file.with_suffix('')}" for file, name in names.items()}


def _checkpoints(folder: Path, files: list[PurePath], notes: Notes) -> dict[PurePath, list[PurePath]]:
    """Returns the files of each checkpoint, by the name that it would have as one file."""
    loose = [file for file in files if is_weights(file) and file.suffix != ".onnx"]
    indexed: dict[PurePath, list[PurePath]] = {}
    for index in filter(is_index, files):
        try:
            shards = _listed_shards(folder, index)
        except Refusal as error:
            notes.problem(None, f"{index}: {error}")
            continue
        if set(shards).intersection(loose):  # a download of other files often brings the index along
            indexed[index] = shards
    listed = {shard for shards in indexed.values() for shard in shards}
    unlisted = defaultdict[tuple[PurePath, int], list[PurePath]](list)
    for file in (file for file in loose if file not in listed):
        numbers = SHARD.search(file.name)
        unlisted[file.with_name(SHARD.sub("", file.name)), int(numbers[2]) if numbers else 1].append(file)
    # save_pretrained leaves an older file of that name in place. The shards then go by their first file or their index.
    found: dict[PurePath, list[PurePath]] = {}
    for (whole, count), parts in sorted(unlisted.items()):
        found[parts[0] if whole in found else whole] = _all_shards(parts, count)
    for index, shards in indexed.items():
        whole = index.with_name(index.stem.replace(".index", ""))
        found[index if whole in found else whole] = shards
    return found


def _listed_shards(folder: Path, index: PurePath) -> list[PurePath]:
    stated = load_json(Content(folder / index))
    places = stated.get("weight_map") if isinstance(stated, dict) else None
    if not isinstance(places, dict) or not all(isinstance(name, str) and "/" not in name for name in places.values()):
        raise Refusal("it has no weight_map that names files beside it")
    return sorted({index.parent / name for name in places.values()})


def _all_shards(present: list[PurePath], count: int) -> list[PurePath]:
    """Adds the first shard that is missing, if one is, so that reading reports it."""
    numbers = {int(found[1]) for file in present if (found := SHARD.search(file.name))} or {1}
    missing = next((number for number in range(1, count + 1) if number not in numbers), None)
    if missing is None:
        return present
    name = SHARD.sub(lambda found: f"-{missing:0{len(found[1])}}-of-{found[2]}", present[0].name)
    return [*present, present[0].with_name(name)]


def _joined(folder: Path, shards: list[PurePath]) -> StateDict:
    parts = []
    for shard in shards:
        if not (folder / shard).is_file():
            raise Refusal(f"its shard {shard} is missing")
        try:
            check_not_pointer(content := Content(folder / shard))
            parts.append(state_dict_of(content))
        except Refusal as error:
            raise Refusal(f"its shard {shard}: {error}" if len(shards) > 1 else str(error)) from error
    return StateDict.joined(parts)


SNAPSHOT = Reader(
    "hugging_face_snapshot",
    1,
    (ONNX_MODELS, ONNX_OPERATORS, CHECKPOINTS, CHECKPOINT_TENSORS),
    lambda content: hugging_face.is_snapshot(content.path, PurePath(content.name)),
    _read,
    _bundles,
)
