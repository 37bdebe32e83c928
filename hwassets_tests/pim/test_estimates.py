import gzip
import itertools
import json
import shutil

import numpy as np
import pytest

from hwassets.pim.estimate.period import _maximum_cycle_mean
from hwassets_tests.pim.programs import ld, record, recv, send, sync, wait, write
from hwassets_tests.support.samples import SAMPLES


@pytest.fixture
def estimated(bench, tmp_path):
    def run(*cores, status=0, **core_config):
        hops = {"0": {"1": 4, "-10": 15}, "1": {"0": 6, "-10": 15}}
        (tmp_path / "net.json").write_text(json.dumps({"latency": hops, "energy": hops}))
        chip = {"core_cnt": 2, "core_config": core_config, "network_config": {"net_config_file_path": "net.json"}}
        (tmp_path / "t.json").write_text(json.dumps({"chip_config": chip}))
        folder = write(tmp_path / str(len(cores)), *cores, groups=[1])
        printed = bench.cli(
            "pim", "estimate", folder, "--target", tmp_path / "t.json", "--format", "json", status=status
        )
        return printed.err if status else json.loads(printed.out)

    return run


def test_a_transfer_a_queue_and_a_product_by_hand(estimated):
    found = estimated(send(1), recv(0))
    assert found["latency_ns"] == 2.5 + 4 + 6 + 4 * 8 + 4 * 4 + 4 * 10
    assert found["energy_pj"] == 3 * found["latency_ns"] + 5 * 4 + 6
    assert estimated(ld(0), ld(0))["latency_ns"] == 1 + 2.5 + 15 + 2 * 32 + 40
    matrix = {"period": 1, "adc_count": 2, "adc_latency_cycle": 10}  # the documented example, of 5,168 cycles
    found = estimated(record(8, g1=8, g2=8) + record(9, a=8), matrix_config=matrix, vector_widht=3)
    assert found["latency_ns"] == 1 + 2.5 + 64 * 8 + 5168 + 2 * 10
    assert "vector_widht" in found["caveat"]


def test_the_period_is_a_handshakes_round_trip_or_the_slower_stage(estimated):
    work = record(27, g3=1600)  # 1,002.5 ns
    locked = estimated(work + sync(1, 0) + wait(0), wait(0) + work + sync(0, 0))
    assert locked["recurrence_lower_ns"] == 2 * (1002.5 + 3.5) + 4 + 6 == pytest.approx(locked["recurrence_upper_ns"])
    assert {stretch["core"] for stretch in locked["critical_cycle"]} == {0, 1}
    piped = estimated(work + sync(1, 0) + wait(0), wait(0) + sync(0, 0) + work + work)
    assert (piped["period_ns"], piped["critical_cycle_distance"]) == (2.5 + 3.5 + 2 * 1002.5, 1)


def test_what_the_model_does_not_cover_is_refused(estimated):
    assert "it deadlocks: core 0" in estimated(wait(0), status=1)
    assert "needs 3 cores" in estimated(b"", b"", b"", status=1)
    assert "rob_size of 1" in estimated(b"", rob_size=8, status=1)
    assert "t.json: chip_config.core_config.period is 0" in estimated(b"", period=0, status=2)


@pytest.mark.parametrize("seed", range(30))
def test_the_critical_cycle_is_the_best_of_all_cycles(seed):
    rng = np.random.default_rng(seed)
    weights = np.where(rng.random((5, 5)) < 0.5, rng.integers(0, 9, (5, 5)), -np.inf)
    np.fill_diagonal(weights, 1)

    def mean(cycle):
        return weights[cycle, np.roll(cycle, -1)].mean()

    best = max(mean(list(cycle)) for length in range(1, 6) for cycle in itertools.permutations(range(5), length))
    found, cycle = _maximum_cycle_mean(weights)
    assert (found, mean(cycle)) == pytest.approx((best, best))


@pytest.mark.samples
@pytest.mark.parametrize(
    ("name", "target", "latency_ns", "energy_pj"),
    [
        ("lenet_element", "small16", 562754, 30116585.6),
        ("lenet_batch", "small16", 416893, 28473607.6),
        ("vgg8s_element", "arch_a", 8074175, 601475976.4),
        ("vgg8s_batch", "arch_a", 355014, 153309468.4),
        ("vgg8s_batch", None, 355014, 153309468.4),
    ],
)
def test_estimates_are_within_a_percent_of_pimsim_nn(bench, name, target, latency_ns, energy_pj):
    config = SAMPLES / f"pim/configs/{target}_latency.json" if target else "arch-a"
    printed = bench.cli(
        "pim", "estimate", SAMPLES / f"pim/pimcomp/{name}/SimulationInfo.gz", "--target", config, "--format", "json"
    )
    found = json.loads(printed.out)
    assert (found["latency_ns"], found["energy_pj"]) == pytest.approx((latency_ns, energy_pj), rel=0.01)


def test_a_cores_tokens_leave_one_at_a_time(estimated):
    found = estimated(wait(0, 3), sync(0, 0) * 3)
    assert found["latency_ns"] == 3.5 + 3 * 6  # each is sent after 3.5 ns, and flies for 6
    assert (found["period_ns"], found["steady_period_ns"]) == (3 * 3.5, 3 * 6)


def test_clocks_and_static_powers_count_as_in_pimsim_nn(estimated):
    """It takes the vector unit's cycles as ns, and leaves out the controller's power."""
    found = estimated(record(18, g3=16), period=4, scalar_static_power=3, controller_static_power=5)
    assert (found["latency_ns"], found["power_mw"]) == (2.5 * 4 + 8 + 8 + 10, 1 + 1 + 3)
    assert "controller_static_power" in found["caveat"]


def test_a_wait_that_another_cores_tokens_can_feed_sets_no_bound(bench, tmp_path):
    """Core 2 runs ahead, and its tokens let core 0 start while core 1 still works. pimsim-nn gives 3,010 ns."""
    work = record(27, g3=6400)  # 3,002.5 ns
    folder = write(tmp_path / "a", work + sync(1, 0) + wait(0, 2), wait(0) + work + sync(0, 0), sync(0, 0))
    found = json.loads(bench.cli("pim", "estimate", folder, "--target", "arch-a", "--format", "json").out)
    assert found["period_ns"] <= found["steady_period_ns"] == pytest.approx(3010, rel=0.005)


def test_the_steady_period_has_the_queueing_that_the_bound_leaves_out(estimated):
    """Both cores ask for 640 bytes at once, and then wait for each other, so one always queues for 320 ns."""
    found = estimated(ld(0, 640) + sync(1, 0) + wait(0), ld(0, 640) + sync(0, 0) + wait(0))
    alone = 1 + 2.5 + 15 + 320 + 400 + 3.5
    assert found["period_ns"] == alone + 5  # a token's mean flight
    assert found["steady_period_ns"] == pytest.approx(alone + 320 + 5, abs=3)


@pytest.mark.samples
@pytest.mark.parametrize(
    ("artifact", "target", "bound_ns", "period_ns"),
    [
        ("periods/lenet.tar.gz", "arch-a", 402_431, 411_381),
        ("periods/vgg8_demo.tar.gz", "arch-a", 400_924, 418_253),
        ("periods/vgg8_demo.tar.gz", "periods/arch_a_slowmem_latency.json", 794_600, 1_055_839),
        ("periods/resnet18_32.tar.gz", "arch-a", 600_832, 732_054),
        ("pimcomp/lenet_batch", "configs/small16_latency.json", 407_966, 408_595),
        ("pimcomp/lenet_element", "configs/small16_latency.json", 543_944, 544_365),
    ],
)
def test_the_steady_period_is_pimsim_nns_and_the_bound_stands(bench, tmp_path, artifact, target, bound_ns, period_ns):
    config = target if target == "arch-a" else SAMPLES / "pim" / target
    if "slowmem" in target:
        config = shutil.copy(config, tmp_path)
        (tmp_path / "network.json").write_bytes(gzip.decompress((SAMPLES / "pim/periods/network.json.gz").read_bytes()))
    found = json.loads(
        bench.cli("pim", "estimate", SAMPLES / "pim" / artifact, "--target", config, "--format", "json").out
    )
    assert found["steady_period_ns"] == pytest.approx(period_ns, rel=0.005)
    assert found["period_ns"] == pytest.approx(bound_ns, abs=1)
