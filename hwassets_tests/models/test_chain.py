"""From checkpoints to what_to_ship."""

import io
import json
import shutil

import numpy as np
import pytest
import torch

from hwassets.lab.building.graph import assets_of
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.intake.corrections import relabel
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import publish
from hwassets.models.assets.checkpoint_versions import checkpoints_matching
from hwassets.models.assets.known_models import onnx_models
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.support.host_load import BUSY_CORES

FACTORY = """
import torch
from hwassets.models import Subject

def build(checkpoint):
    model = torch.nn.Linear(4, 3, bias=False)
    model.load_state_dict(torch.load(checkpoint)["model"])
    return Subject.of(model, [{"input": torch.randn(1, 4)}], ["logits"])
"""
SETTINGS = """
pim.architectures = ["arch-a"]
[models]
devices = ["cpu"]
benchmark_seconds = 0.05
variants = {variants}
inputs.net = "test.npz"
factories.net = {{ factory = "net.py:build", checkpoints = "run/*.pt" }}
"""
CHAIN = ("onnx_export", "onnx_variants", "onnx_validation", "onnx_benchmarks", "onnx_comparisons", "onnx_scores")


def saved(**content):
    torch.save(content, file := io.BytesIO())
    return file.getvalue()


def checkpoint(epoch, unused_weight=0.0):
    """The class is the largest of three inputs. A huge weight for the fourth, which is 0, takes int8's whole range."""
    weight = torch.cat([torch.eye(3), torch.full((3, 1), unused_weight)], 1)
    return saved(model={"weight": weight}, epoch=epoch, step=10 * epoch, val_loss=1 / epoch, lr=0.1)


def build(bench, *names):
    """Builds what is stale, without Dagster."""
    for asset in (asset for asset in assets_of(bench.lab) if asset.name in names):
        stale = Staleness(bench.lab, assets_of(bench.lab)).why_stale(asset, asset.default_partitions(bench.lab))
        for partition in (partition for partition, why in stale.items() if why.own):
            asset.materialize(bench.lab, partition, force=False)
    publish(bench.lab)


def shipping(bench, *parameters):
    given = [word for parameter in ("model=net", *parameters) for word in ("-p", parameter)]
    return json.loads(bench.cli("sql", "what_to_ship", *given, "--format", "json").out)


def test_a_week_of_checkpoints_reaches_what_to_ship_and_check(bench, monkeypatch):
    inputs = np.random.default_rng(0).random((100, 4), "f") * np.float32([1, 1, 1, 0])
    labels = inputs.argmax(1)
    labels[:10] = (labels[:10] + 1) % 3
    np.savez(bench.root / "test.npz", input=inputs, labels=labels)
    (bench.root / "net.py").write_text(FACTORY)
    bench.configure(SETTINGS.format(variants=["int8_dynamic"]))
    assert "no ingested checkpoint matches 'run/*.pt'" in bench.cli("status").out

    bench.drop("run/epoch_2.pt", checkpoint(2))
    monkeypatch.setenv(BUSY_CORES, "1000")
    bench.cli("materialize", "model_candidates")
    monkeypatch.delenv(BUSY_CORES)
    for table in ("onnx_validation", "onnx_benchmarks", "onnx_comparisons"):
        assert bench.value(f"SELECT bool_and(caveat LIKE 'other processes kept % CPUs busy') FROM {table}")
    rows = {(row["variant"], row["target"]): row for row in shipping(bench)}
    assert len(rows) == 2 * 8
    on_cpu, on_pim = rows["float32", "cpu"], rows["float32", "arch-a"]
    assert [on_cpu[name] for name in ("accuracy", "epoch", "step", "batch", "origin")] == [0.9, 2, 20, 1, "measured"]
    assert on_cpu["size_mib"] == pytest.approx((bench.root / on_cpu["path"]).stat().st_size / 2**20, 1e-3)
    assert (on_pim["accuracy"], on_pim["score_origin"], on_pim["origin"]) == (0.9, "proxy", "estimated")
    assert (rows["float32", "kdp730"]["fit"], rows["float32", "kdp730"]["accuracy"]) == ("fits", None)
    assert "inbox/run/epoch_2.pt" in bench.cli("lineage", on_pim["source"]).out
    assert bench.value("SELECT metrics FROM model_files WHERE epoch = 2") == {"val_loss": 0.5}
    assert ({row["accuracy"] for row in shipping(bench, "min_accuracy=0.9")}, shipping(bench, "min_accuracy=0.95")) == (
        {0.9},
        [],
    )
    assert "0.9" in bench.cli("sql", "what_to_ship", "-p", "min_accuracy=95").err
    bench.cli("plot", "pareto", "-p", "model=net", "-o", picture := bench.root / "pareto.svg")
    assert "int8_dynamic" in picture.read_text()
    bench.cli("check")

    # An old checkpoint that arrives late, and a second measurement, both leave the newest one's loss standing.
    bench.ingest(bench.drop("run/epoch_10.pt", checkpoint(10, unused_weight=1000)))
    build(bench, *CHAIN)
    bench.ingest(bench.drop("run/epoch_3.pt", checkpoint(3)))
    build(bench, "onnx_export", "onnx_variants", "onnx_scores")
    bench.cli("materialize", "onnx_scores", "--remeasure", "--config", "net.epoch_2:int8_dynamic")
    said = " ".join(bench.cli("check", status=1).out.split())
    assert "net.epoch_10:int8_dynamic on cpu: its accuracy is 0." in said
    assert "where net.epoch_10 has 0.9, on 100 samples" in said
    fronts = {(row["epoch"], row["variant"]): row["front"] for row in shipping(bench, "target=cpu")}
    assert [fronts[10, "int8_dynamic"], fronts[3, "float32"]] == ["failed", "not judged"]
    series = "SELECT count(*) FROM measurements WHERE metric = 'accuracy' AND config = 'net:int8_dynamic'"
    assert bench.value(f"{series} AND labels['branch'] IS DISTINCT FROM 'older-version'") == 2

    relabel(bench.lab, "epoch_10.pt", Assertions(labels={"loss": "accepted"}))
    bench.cli("check")
    relabel(bench.lab, "epoch_10.pt", Assertions(labels={"loss": ""}))
    bench.configure(SETTINGS.format(variants=[]))
    build(bench, "onnx_variants")
    assert "int8_dynamic" not in bench.cli("check").out
    assert ({row["variant"] for row in shipping(bench)}, bench.value(series)) == ({"float32"}, 4)


def test_checkpoints_are_named_by_what_tells_them_apart_and_follow_their_paths(bench):
    for name, epoch in (("a/last.pt", 9), ("a/early.pt", 1), ("b/last.pt", 2)):
        bench.ingest(bench.drop(name, checkpoint(epoch)))
    shutil.copy(bench.root / "inbox/a/last.pt", bench.root / "inbox/a/best.pt")
    bench.ingest()
    bench.ingest(bench.drop("a/last.pt", checkpoint(10)))

    def epochs(pattern):
        found = sorted(checkpoints_matching(bench.lab, pattern).items(), key=lambda pair: pair[1].place)
        return [(name, one.row["epoch"]) for name, one in found]

    assert epochs("*/*.pt") == [("a.early", 1), ("a.best", 9), ("a.last", 10), ("b.last", 2)]
    assert sorted(epochs("last.pt")) == [("last", 10), ("last-2", 2)]

    (bench.root / "net.py").write_text(FACTORY)
    bench.configure("models.factories.net = { factory = 'net.py:build', checkpoints = 'best.pt' }")
    build(bench, "onnx_export")
    assert bench.rows("SELECT name, epoch, out_of_date FROM model_files") == [("net.best", 9, None)]
    bench.ingest(bench.drop("a/best.pt", checkpoint(11)))
    assert bench.value("SELECT out_of_date FROM model_files") == "inbox/a/best.pt has changed since"

    bench.configure("models.factories.net = { factory = 'net.py:build', checkpoints = 'early.pt' }")
    bench.ingest(bench.drop("net.early.onnx", dense().SerializeToString()))
    build(bench, "onnx_export")
    assert sorted(onnx_models(bench.lab)) == ["net.early", "net.early:export"]


NETWORK = """
import numpy, torch

class Network(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x).view({batch}, -1, 3).mean(1)
"""
IMPORTING = """
import sys, torch
from hwassets.models import Subject

def build():
    sys.path.insert(0, "src")
    from network import Network
    model = Network(4, 3)
    model.load_state_dict(torch.load("weights.pt"))
    return Subject.of(model, [{"x": torch.randn(1, length, 4)} for length in (2, 5)])
"""


def test_an_export_follows_what_its_factory_imports_and_a_frozen_batch_is_never_shipped(bench):
    (bench.root / "src").mkdir()
    (bench.root / "src/network.py").write_text(NETWORK.format(batch="len(x)"))
    (bench.root / "net.py").write_text(IMPORTING)
    torch.save(torch.nn.Linear(4, 3).state_dict(), bench.root / "weights.pt")
    bench.configure("models = { devices = ['cpu'], benchmark_seconds = 0.01, factories.net.factory = 'net.py:build' }")
    assert "the tracer warns at network.py:6: Using len" in bench.cli("materialize", "onnx_export").out
    build(bench, *CHAIN)
    [row] = shipping(bench, "target=cpu")
    assert (row["front"], row["ms"] > 0) == ("failed", True)
    assert "with batch = 3, output_0: its shape is [1, 3]" in bench.value("SELECT reason FROM model_candidates LIMIT 1")
    assert bench.value("SELECT libraries['numpy'] FROM materializations WHERE asset = 'onnx_export'") == np.__version__
    assert "onnx_export [" not in bench.cli("status").out

    (bench.root / "src/network.py").write_text(NETWORK.format(batch="x.shape[0]"))
    torch.save(torch.nn.Linear(4, 3).state_dict(), bench.root / "weights.pt")
    said = " ".join(bench.cli("status").out.split())
    assert "the setting file src/network.py changed, the setting file weights.pt changed" in said
    build(bench, "onnx_export")
    assert [row["front"] for row in shipping(bench, "target=cpu")] == ["not judged"]
    build(bench, *CHAIN)
    assert [row["front"] for row in shipping(bench, "target=cpu")] == ["on the front"]


def test_a_hub_name_needs_no_factory_and_its_revision_is_recorded(bench, tmp_path, monkeypatch):
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    repository, revision = tmp_path / "hub/models--lab--tiny", "a" * 40
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 8}
    BertForSequenceClassification(BertConfig(vocab_size=7, **sizes)).save_pretrained(
        repository / "snapshots" / revision
    )
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "film"]
    BertTokenizer({word: index for index, word in enumerate(words)}).save_pretrained(
        repository / "snapshots" / revision
    )
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(revision)
    monkeypatch.setenv("HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    bench.configure("models.factories.tiny.hub = 'lab/tiny'")
    build(bench, "onnx_export")
    [(settings, libraries)] = bench.rows("SELECT settings, libraries FROM materializations")
    assert (settings["revision of lab/tiny"], "transformers" in libraries) == (revision, True)
    [(inputs, outputs)] = bench.rows("SELECT inputs, outputs FROM onnx_models WHERE model = 'tiny'")
    assert (inputs["attention_mask"], list(outputs)) == ("int64[batch, length]", ["logits"])
    assert "onnx_export [" not in bench.cli("status").out
    (repository / "refs/main").write_text("b" * 40)
    assert "refs/main changed" in " ".join(bench.cli("status").out.split())
