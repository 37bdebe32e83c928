"""Hugging Face folders, laid out as its client leaves them, with small models of our own."""

import json

import numpy as np
import onnx
import pytest
from safetensors.numpy import save

from hwassets.base.content import Content
from hwassets.base.readers import Notes
from hwassets.lab.intake.corrections import forget
from hwassets.models.assets.known_models import onnx_models, references, versions
from hwassets.models.readers.model_folders import MODEL_FOLDER
from hwassets.models.readers.naming import without_variant
from hwassets.models.tables import CHECKPOINTS
from hwassets_tests.models.hub_files import CONFIG, REVISION, cached
from hwassets_tests.models.onnx_files import layers
from hwassets_tests.specimens import write

SIDE_FILES = {"config.json": CONFIG, "README.md": "# A model", "vocab.txt": "a\nb\n", "tokenizer.json": "{}"}


def shards(*sizes, name="model-{}.safetensors", index="model.safetensors.index.json"):
    names = {f"model-{n + 1:05}": name.format(f"{n + 1:05}-of-{len(sizes):05}") for n in range(len(sizes))}
    files = {file: save({key: np.zeros(size, "f")}) for (key, file), size in zip(names.items(), sizes, strict=True)}
    return files | ({index: json.dumps({"weight_map": names})} if index else {})


def whole(size):
    return save({"w": np.zeros(size, "f")})


def test_a_cached_snapshot_is_one_source_under_its_repositorys_name(bench, tmp_path):
    onnx.save(layers(dtype=np.float16), tmp_path / "m", save_as_external_data=True, location="w", size_threshold=0)
    files = {"onnx/model.onnx": layers().SerializeToString(), "eval.csv": "benchmark,value,unit\na,1,s\n"}
    files |= {"onnx/model_fp16.onnx": (tmp_path / "m").read_bytes(), "onnx/w": (tmp_path / "w").read_bytes()}
    folder = cached(tmp_path / "hub", "acme/net-v2", SIDE_FILES | files | shards(5, 7))
    assert [outcome.status for outcome in bench.ingest(tmp_path / "hub")] == ["ok"]
    assert bench.rows("SELECT name, config, revision, file, precision, n_parameters FROM onnx_models ORDER BY 1") == [
        ("acme/net-v2", "acme/net-v2", REVISION, "onnx/model.onnx", "float32", 128),
        ("acme/net-v2:fp16", "acme/net-v2:fp16", REVISION, "onnx/model_fp16.onnx", "float16", 128),
    ]
    assert bench.rows("SELECT name, n_files, n_tensors, n_values FROM checkpoints") == [("acme/net-v2", 2, 2, 12)]
    assert {name: one.name for name, one in references(onnx_models(bench.lab)).items()} == {
        "acme/net-v2:fp16": "acme/net-v2"
    }
    assert [outcome.status for outcome in bench.ingest(folder)] == ["known"]
    bench.cli("forget", "acme/net-v2")
    bench.ingest(folder / "onnx/model.onnx")
    assert bench.rows("SELECT name, revision FROM onnx_models") == [("acme/net-v2", REVISION)]


def test_a_saved_folder_keeps_results_that_lie_in_it_and_a_download_has_its_revision(bench):
    record = {".cache/huggingface/download": {"model.safetensors.metadata": f"{REVISION}\netag\n1.0\n"}}
    weights = {"model.safetensors": save({"w": np.zeros(3, "f")}), "optimizer.pt": "state"}
    results = {"1_times.csv": "benchmark,value,unit\na,1,s\n", "1_Pooling": {"config.json": "{}"}}
    write(bench.root / "inbox/cpu", {"tuned": SIDE_FILES | shards(2, 2) | results, "got": weights | record})
    assert sorted((outcome.path, outcome.status) for outcome in bench.ingest()) == [
        (f"inbox/cpu/{name}", "ok") for name in ("got", "tuned", "tuned/1_times.csv")
    ]
    assert bench.rows("SELECT name, revision, n_values FROM checkpoints ORDER BY 1") == [
        ("got", REVISION, 3),
        ("tuned", None, 4),
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model-00002-of-00002.safetensors": None}, "its shard model-00002-of-00002.safetensors is missing"),
        (
            {"model-00001-of-00002.safetensors": None, "model.safetensors.index.json": None},
            "00001-of-00002.safetensors is missing",
        ),
        ({"model-00002-of-00002.safetensors": "version https://git-lfs.example/spec/v1\n"}, "Git LFS pointer"),
        ({"model-00002-of-00002.safetensors": save({"model-00001": np.zeros(1, "f")})}, "tensors of the same names"),
    ],
)
def test_a_checkpoint_with_a_bad_shard_gives_no_count(bench, changes, cause):
    write(bench.root / "inbox/m", {name: data for name, data in (shards(2, 3) | changes).items() if data})
    [outcome] = bench.ingest()
    assert (outcome.status, cause in outcome.message) == ("refused", True), outcome.message


OLD_VARIANT = {"name": "unet-{}.fp16.safetensors", "index": "unet.safetensors.fp16.index.json"}
NEW_VARIANT = {"name": "unet.fp16-{}.safetensors", "index": "unet.safetensors.index.fp16.json"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (shards(9, 9) | shards(1, 2, 3), {"m": (6, "its index does not name")}),
        ({"model-00002-of-00002.safetensors": whole(9)} | shards(1, 2, 3), {"m": (6, "its index does not name")}),
        (
            shards(2, 3) | {"model.safetensors": whole(1)},
            {"m": (1, ""), "m:model.safetensors.index.json": (5, "model.safetensors is loaded in place")},
        ),
        (
            shards(9, 9, index=None) | shards(1, 2, 3, index=None),
            {
                "m:model-00001-of-00002.safetensors": (18, "no index"),
                "m:model-00001-of-00003.safetensors": (6, "no index"),
            },
        ),
        (shards(2, 3, name="model.safetensors-{}.safetensors"), {"m": (5, "")}),
        (shards(2, 3, **OLD_VARIANT), {"m:unet.fp16.safetensors": (5, "")}),
        (shards(2, 3, **OLD_VARIANT | {"index": None}), {"m:unet.fp16.safetensors": (5, "")}),
        (shards(2, 3, **NEW_VARIANT), {"m:unet.fp16.safetensors": (5, "")}),
        ({"pytorch_model.bin": whole(4)}, {"m": (4, "")}),
        ({"pytorch_model.bin": whole(4)} | shards(2, 3), {"m": (5, ""), "m:pytorch_model.bin": (4, "")}),
    ],
)
def test_the_checkpoint_that_would_be_loaded_has_the_snapshots_name(tmp_path, files, expected):
    [bundle] = MODEL_FOLDER.bundles(folder := write(tmp_path / "m", {"config.json": CONFIG} | files))
    assert {path.name for path in bundle.members} == {"config.json", *files}
    notes = Notes()
    batches = [batch for table, batch in MODEL_FOLDER.read(Content(folder), notes) if table is CHECKPOINTS]
    rows = {row["name"]: row for batch in batches for row in batch.to_pylist()}
    assert (rows.keys(), notes.problems) == (expected.keys(), [])
    for name, (n_values, words) in expected.items():
        assert rows[name]["n_values"] == n_values
        assert words in rows[name]["note"] if words else rows[name]["note"] is None


@pytest.mark.parametrize("top", ["home", "home/hub", None])
def test_a_whole_cache_gives_each_model_once_and_nothing_else(bench, top):
    home = bench.root / "inbox/home"
    snapshot = cached(home / "hub", "acme/net", SIDE_FILES | {"model.safetensors": whole(7)})
    blob = (snapshot / "model.safetensors").resolve()
    shared = {".huggingface-shared-blobs": "1\n", "ab": {"ab12": blob.read_bytes(), "ab12.refs": "x", "ab12.lock": ""}}
    write(home / "hub/blobs", shared)
    blob.unlink()
    blob.symlink_to("../../blobs/ab/ab12")
    write(home / "hub/datasets--acme--texts/snapshots/ff/train.csv", "text\nhello\n")
    write(home / "hub/models--acme--unfinished/blobs/cd.incomplete", "half")
    write(home, {"token": "made up", "stored_tokens": "made up", "xet": {"logs": {"a.log": "x"}}})
    outcomes = bench.ingest(bench.root / "inbox" / top) if top else bench.ingest()
    assert [outcome.status for outcome in outcomes] == ["ok"]
    assert bench.rows("SELECT name, n_values FROM checkpoints") == [("acme/net", 7)]


def test_a_models_folder_may_hold_any_side_file_but_a_table_that_cannot_be_read_is_reported(bench):
    side = {"params.json": '{"dim": 8}', "USE_POLICY": "Be kind.", "original": {"checklist.chk": "ab12  w"}}
    results = {"times.txt": "benchmark,value,unit\na,1,s\n", "scores.csv": "who,what\na,b\n"}
    model = {"config.json": CONFIG, "model.safetensors": whole(3)}
    pipeline = {"model_index.json": '{"_class_name": "P"}', "tokenizer": {"merges.txt": "a b"}, "unet": model}
    write(bench.root / "inbox/cpu", {"m": model | side | results | {"model.safetensors": whole(4)}, "p": pipeline})
    write(bench.root / "inbox/cpu/params.json", side["params.json"])
    assert {outcome.path.removeprefix("inbox/cpu/"): outcome.status for outcome in bench.ingest()} == {
        "m": "ok",
        "m/times.txt": "ok",
        "m/scores.csv": "refused",
        "p/unet": "ok",
        "params.json": "refused",
    }


def test_revisions_are_versions_in_the_order_of_their_arrival_even_if_one_gains_a_file(bench, tmp_path):
    def download(revision, name, seed):
        bench.ingest(cached(tmp_path, "a/b", {f"{name}.onnx": layers(seed=seed).SerializeToString()}, revision))

    for step in (("ff", "model", 0), ("aa", "model", 1), ("aa", "model_O2", 2), ("ff", "model_O2", 3)):
        download(*step)
    assert {name: [one.name for one in group] for name, group in versions(onnx_models(bench.lab)).items()} == {
        "a/b": ["a/b", "a/b-2"],
        "a/b:O2": ["a/b:O2", "a/b-2:O2"],
    }
    assert bench.value("SELECT count(DISTINCT model) FROM model_targets WHERE version_of = 'a/b'") == 2
    forget(bench.lab, "a/b-2")
    assert sorted(onnx_models(bench.lab)) == ["a/b", "a/b:O2"]


def test_a_shard_that_comes_alone_says_so(bench):
    name, data = next(iter(shards(2, 3).items()))
    bench.drop(name, data)
    bench.ingest()
    assert bench.value("SELECT note FROM checkpoints").startswith("it is one shard")


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        *((f"a/b:{word}", "a/b") for word in ("quantized", "q4f16", "bnb4", "qint8_avx512_vnni", "O3")),
        ("a/b:decoder_model_fp16", "a/b:decoder_model"),
        ("net.int8", "net"),
        ("net-2", "net-2"),
        ("a/b:encoder", "a/b:encoder"),
    ],
)
def test_a_variants_name_leads_to_its_models(name, plain):
    assert without_variant(name) == plain
