import itertools

import numpy as np
import onnxruntime
import pytest
import torch

from hwassets.mlpf.architecture import DETECTORS, from_hyperparameters
from hwassets.mlpf.jets import anti_kt
from hwassets.mlpf.loss import losses
from hwassets.mlpf.network import Mlpf
from hwassets.mlpf.readers.experiments import architecture_of
from hwassets.mlpf.settings import BUILT_IN, MlpfSettings
from hwassets.mlpf.subject import load_network
from hwassets.mlpf.toy_detector import _event
from hwassets.models.factories.factory import Factory
from hwassets.models.validation.export import export
from hwassets_tests.mlpf.experiments import write_experiment
from hwassets_tests.support.samples import SAMPLES

OUTPUTS = ("bid", "id", "momentum", "pu")


@pytest.mark.samples
@pytest.mark.parametrize("name", ["v3.1.0-attention", "v3.1.0-linear", "v3.1.0-gnn_lsh", "v3.0.0-attention"])
def test_upstreams_checkpoints_give_upstreams_outputs_and_losses(name):
    folder = SAMPLES / "mlpf/oracle" / name
    oracle = {key: torch.from_numpy(value) for key, value in np.load(folder / "io.npz").items()}
    with torch.no_grad():
        outputs = load_network(folder / "checkpoints/checkpoint-00.pth", architecture_of(folder))(
            oracle["X"], oracle["mask"]
        )
    for key, output in zip(OUTPUTS, outputs, strict=True):
        assert (output - oracle.get(f"{key}_stable", oracle[key])).abs().max() < 1e-5
    # The GNN's recorded losses are those of its outputs under upstream's unstable sort.
    scored = tuple(oracle[key] for key in OUTPUTS) if "gnn" in name else outputs
    found = {f"loss_{key}": value.item() for key, value in losses(scored, oracle["X"], oracle["ytarget"]).items()}
    assert found == pytest.approx({key: oracle[key].item() for key in oracle if key.startswith("loss_")}, abs=1e-5)


@pytest.mark.parametrize(("name", "count"), [("standard", 4858913), ("linear", 4858913), ("gnn-lsh-bin32", 1525537)])
def test_the_full_profile_has_upstreams_parameter_count(name, count):
    shape = MlpfSettings(profile="full").plan(name).architecture
    assert sum(p.numel() for p in Mlpf(shape).parameters() if p.requires_grad) == count
    assert Mlpf(from_hyperparameters(shape.to_hyperparameters())).state_dict().keys() == Mlpf(shape).state_dict().keys()


def test_the_loss_by_hand():
    features = torch.tensor([[[1.0, 4.0], [4.0, 9.0], [0.0, 0.0]]])  # a particle of pt 4, no particle, padding
    targets = torch.zeros(1, 3, 7)
    targets[0, 0, 0] = 1
    found = losses((torch.zeros(1, 3, 2), torch.zeros(1, 3, 4), torch.ones(1, 3, 5), None), features, targets)
    expected = [10 * np.log(2), 0.75**2 * np.log(4) / 2, 2, 0.01, 0.01, 0.01, 2]
    assert [value.item() for value in found.values()] == pytest.approx([*expected, sum(expected)])


@pytest.mark.parametrize("name", BUILT_IN)
def test_onnx_matches_pytorch_at_lengths_and_batches_that_the_export_never_saw(name, tmp_path):
    shape = write_experiment(tmp_path, name, profile="default")
    stated = {"checkpoint": tmp_path / "checkpoints/checkpoint-05.pth"}
    factory = Factory("hwassets.mlpf.subject:load", stated | {"hyperparameters": tmp_path / "hyperparameters.json"})
    exported = {variant.file: described for variant, described, _ in export(factory, tmp_path)}
    model, rng = factory.load().model, np.random.default_rng(1)
    session = onnxruntime.InferenceSession(tmp_path / "model_math_fp32.onnx")
    for length, batch in ((shape.pad_to, 1), (3 * shape.pad_to, 3), (640, 2), (2048, 1)):
        x = np.stack([_event(DETECTORS["cms"], length, rng)[0] for _ in range(batch)])
        x[:, length - shape.pad_to // 3 :] = 0
        feed = {"Xfeat_normed": x, "mask": (x[..., 0] != 0).astype(np.float32)}
        with torch.no_grad():
            wanted = torch.cat(model(*map(torch.from_numpy, feed.values())), 2).numpy()
        assert np.abs(np.concatenate(session.run(None, feed), 2) - wanted).mean() < 1e-5
    assert len(exported) == (4 if name == "standard" else 2)
    for file in exported.keys() & {"model_fused_fp16.onnx", "model_fused_fp32_fp16.onnx"}:
        assert {"domain": "com.microsoft", "op_type": "MultiHeadAttention", "n_nodes": 4} in exported[file][1]
        fed = feed if "fp32" in file else {key: array.astype(np.float16) for key, array in feed.items()}
        assert (
            np.abs(np.concatenate(onnxruntime.InferenceSession(tmp_path / file).run(None, fed), 2) - wanted).mean()
            < 1e-2
        )


def test_anti_kt_agrees_with_its_definition():
    def pt(p):
        return np.hypot(p[0], p[1])

    def distance(a, b):
        turn = np.angle((a[0] + 1j * a[1]) / (b[0] + 1j * b[1]))
        return ((np.arctanh(a[2] / a[3]) - np.arctanh(b[2] / b[3])) ** 2 + turn**2) / 0.16 / max(pt(a), pt(b)) ** 2

    momenta = np.random.default_rng(0).normal(size=(40, 3))
    particles = np.column_stack([momenta, np.linalg.norm(momenta, axis=1)])
    left, jets = list(particles), []
    while left:
        pairs = [(distance(left[i], left[j]), i, j) for i, j in itertools.combinations(range(len(left)), 2)]
        _, i, j = min(pairs + [(pt(p) ** -2, i, i) for i, p in enumerate(left)])
        if i == j:
            jets.append(pt(left.pop(i)))
        else:
            left[i] = left[i] + left.pop(j)
    assert len(jets) < 35
    assert sorted(anti_kt(particles)) == pytest.approx(sorted(jets))
