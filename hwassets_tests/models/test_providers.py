"""ONNX Runtime on a GPU. The real library runs here, and is only made to offer a provider that it lacks."""

import onnxruntime
import pytest

from hwassets.base.errors import Unavailable
from hwassets.models.running import runtimes
from hwassets.models.running.runtimes import OnnxRunner, Setup
from hwassets_tests.models.onnx_files import dense


@pytest.fixture
def path(tmp_path):
    (tmp_path / "m.onnx").write_bytes(dense().SerializeToString())
    return tmp_path / "m.onnx"


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_does_not_start_gives_its_cause(path, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("Failed to load libcudnn.so.9"))
    with pytest.raises(Unavailable, match=r"could not start its CUDAExecutionProvider: .*libcudnn\.so\.9"):
        OnnxRunner(path, Setup("cuda"))


def test_an_amd_gpu_asks_for_amds_provider(path):
    with pytest.raises(Unavailable, match="no MIGraphXExecutionProvider"):
        OnnxRunner(path, Setup("cuda", is_amd=True))


def test_a_run_whose_nodes_all_fall_back_to_the_cpu_is_not_recorded_as_the_gpus(path, monkeypatch):
    assert OnnxRunner(path, Setup("cpu")).cpu_node_share is None
    monkeypatch.setattr(runtimes, "_provider", lambda *_: ("AzureExecutionProvider", {}))  # it takes no node
    with pytest.raises(Unavailable, match="takes none of its nodes"):
        OnnxRunner(path, Setup("cuda"))
