"""Reads a Hugging Face model folder as one source: each ONNX file, and each checkpoint with all of its shards."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath

from hwassets.base.content import Content, check_not_pointer
from hwassets.base.errors import Refusal, is_host_fault
from hwassets.base.files import files_of
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.base.text import joined
from hwassets.models.readers import hugging_face
from hwassets.models.readers.checkpoint_formats import StateDict
from hwassets.models.readers.checkpoints import state_dict_of, state_dict_rows
from hwassets.models.readers.hugging_face import cache_place, is_index, is_weights
from hwassets.models.readers.naming import part_name
from hwassets.models.readers.onnx_files import data_files, described, model_batches
from hwassets.models.readers.shards import CheckpointFiles, checkpoint_files
from hwassets.models.tables import CHECKPOINT_TENSORS, CHECKPOINTS, ONNX_MODELS, ONNX_OPERATORS

# In the order in which from_pretrained looks for them.
_MAIN_CHECKPOINTS = (
    *("model.safetensors", "pytorch_model.bin"),
    *("diffusion_pytorch_model.safetensors", "diffusion_pytorch_model.bin"),
)


def _own_files(folder: Path) -> list[Path]:
    """Lists a model folder's files. Those that were dropped straight into the inbox stay sources of their own."""
    is_model_folder = folder.name != "inbox" and hugging_face.is_model_folder(folder, folder)
    return hugging_face.own_files(folder) if is_model_folder else []


def _bundles(folder: Path) -> list[Bundle]:
    own = _own_files(folder)
    if not (weights := [path for path in own if is_weights(path)]):
        return []
    data = [file for path in weights if path.suffix == ".onnx" for file in data_files(path)]
    members = [*weights, *data, *filter(is_index, own), *hugging_face.describing_files(folder, weights)]
    return [Bundle(folder, tuple(dict.fromkeys(members)), has_side_files=True)]


def folder_clutter(folder: Path) -> list[Path]:
    """Lists a model folder's tokenizer, model card and other side files."""
    own = _own_files(folder)
    is_whole = hugging_face.is_in_the_cache(folder) or any(map(is_weights, own))
    return own if is_whole else [*hugging_face.cache_clutter(folder), *hugging_face.pipeline_clutter(folder)]


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    folder, path = content.path, PurePath(content.name)
    place = cache_place(path)
    model = place.repository if place else (path.name == "onnx" and path.parent.name) or path.name
    files = [PurePath(file.relative_to(folder)) for file in files_of(folder)]
    names = _model_names(model, [file for file in files if file.suffix == ".onnx"])
    checkpoints = checkpoint_files(folder, files, notes)
    main = next((file for file in map(PurePath, _MAIN_CHECKPOINTS) if file in checkpoints), None)
    for file, found in ({file: CheckpointFiles([file]) for file in names} | checkpoints).items():
        parts = found.parts
        shared = {"file": str(file), "repository": place and place.repository}
        shared["revision"] = place.revision if place else hugging_face.downloaded_revision(folder, parts[0])
        try:
            if file in names:
                check_not_pointer(Content(folder / file))
                yield from model_batches(described(folder / file), {"name": names[file], "config": names[file]}, shared)
            else:
                name = model if file == main else f"{model}:{file}"
                config = hugging_face.model_config(folder / file.parent)
                row, tensors = state_dict_rows(_joined(folder, parts), name, {"config": model}, config)
                row |= {"exportable": False, "n_files": len(parts), "note": joined(found.note, row["note"])}
                yield CHECKPOINTS.batch([row | shared])
                yield CHECKPOINT_TENSORS.batch(tensors)
        except Refusal as error:
            if is_host_fault(error):
                raise
            notes.problem(None, f"{file}: {error}")


def _model_names(model: str, files: list[PurePath]) -> dict[PurePath, str]:
    """Files that would share a name are named by their whole paths."""
    names = {file: part_name(model, file) for file in files}
    counts = Counter(names.values())
    return {file: name if counts[name] == 1 else f"{model}:{file.with_suffix('')}" for file, name in names.items()}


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


MODEL_FOLDER = Reader(
    "hugging_face_snapshot",
    3,
    (ONNX_MODELS, ONNX_OPERATORS, CHECKPOINTS, CHECKPOINT_TENSORS),
    lambda content: hugging_face.is_model_folder(content.path, PurePath(content.name)),
    _read,
    _bundles,
)
