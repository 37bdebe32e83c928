import json

import pytest

from hwassets.defs.instance.opening import open_instance
from hwassets.toolchain.choices import choose
from hwassets.toolchain.configs import analysis_arguments, generate, load_template
from hwassets_tests.support.samples import SAMPLES

TEMPLATE = '{ # mine\n "dynasty": {"url": "a//b#c",}, /* x\n y */'
TEMPLATE += ' "knerex": {}, // z\n "compiler_piano": {}, "mode_run": {"old": true}}'


def test_the_command_lays_each_config_over_a_template_with_comments(bench, tmp_path, monkeypatch):
    (tmp_path / "t.json").write_text(TEMPLATE, "utf-16")
    monkeypatch.setenv("REGRESSION_DEBUG", "0")
    bench.cli("toolchain", "configs", "--output", tmp_path / "out", "--template", tmp_path / "t.json")
    config = json.loads((tmp_path / "out/mode3_720_wqbi-p.json").read_text())
    assert len(list((tmp_path / "out").iterdir())) == 72
    assert config["dynasty"] == {"url": "a//b#c", "do_dump": 2, "num_input_samples": 1000}
    assert (config["mode_run"], config["path"]) == ({"720-wqbi": True, "720graphopt": True}, {"internal": True})
    assert int(config["knerex"]["dump_level"], 2) == 1163
    (tmp_path / "t.json").write_text(TEMPLATE.replace('"knerex": {},', ""))
    assert (
        "needs the object 'knerex'"
        in bench.cli("toolchain", "configs", "-o", tmp_path, "--template", tmp_path / "t.json", status=2).err
    )


def test_all_of_a_configs_problems_are_named_at_once(bench):
    wrong = "data_analysis_pct = 99.9\ndata_analysis_threads = 0\ndatapath_range_method = 'x'\nwt_bw = 'int4'\nbits = 1"
    bench.configure(f"[toolchain.configs.mine]\nplatform = [520, 720]\n{wrong}")
    message = bench.cli("status", status=2).err
    for part in (
        "configs.mine",
        "99.9, and can be a share",
        "threads is 0",
        "percentage, mmse",
        "520 can only",
        "on 720",
        "'bits'",
    ):
        assert message.count(part) == 1


def test_mixbw_has_its_pairs_and_forces_the_ends_to_16_bits():
    arguments = analysis_arguments(
        choose({"platform": 730, "dp_bw": "int16", "wt_bw": "mixbw", "fm_cut": "deep_search"})
    )
    assert [arguments[key] for key in ("cpu_node_bitwidth_mode", "flops_ratio", "optimize")] == ["int16", 0.2, 2]
    with pytest.raises(ValueError, match="mixbw or int16 in the other"):
        choose({"platform": 730, "dp_bw": "mixbw"})


def test_all_configs_are_one_run_and_a_changed_one_is_rebuilt_alone(bench):
    own = "[toolchain.configs.a]\nplatform = 730\nwt_bw = 'int4'\n"
    own += "[toolchain.configs.b]\nplatform = 730\ndp_bw = 'int16'\n"
    bench.configure(own)
    printed = bench.cli("materialize", "toolchain_configs").out
    assert printed.splitlines()[0] == "toolchain_configs (74 partitions): 74 rows; exports/toolchain"
    assert bench.rows("SELECT count(DISTINCT key), count(DISTINCT tag) FROM toolchain_configs") == [(74, 72)]
    assert bench.value("SELECT count(DISTINCT dagster_run_id) FROM materializations") == 1
    assert len(list((bench.root / "exports/toolchain").glob("**/*.json"))) == 2 * 74
    bench.configure(own + "wt_bw = 'int16'")
    assert bench.cli("materialize", "toolchain_configs").out.splitlines() == [
        "toolchain_configs [kdp730 / b]: 1 row; exports/toolchain",
        "  built since the setting wt_bw changed",
        "1 partition built, 73 up to date",
    ]
    bench.configure(own.replace("configs.a", "configs.c") + "wt_bw = 'int16'")
    bench.cli("materialize", "toolchain_configs")
    assert bench.value("SELECT list(config ORDER BY config) FROM toolchain_configs WHERE key <> tag") == ["b", "c"]
    with open_instance(bench.lab) as instance:
        assert len(instance.get_dynamic_partitions("toolchain_cell")) == 74


@pytest.mark.samples
def test_the_configs_and_rules_are_those_of_knerons_generator(bench, tmp_path):
    folder = SAMPLES / "kneron/expected"
    batch, table, cases = (
        json.loads((folder / f"{name}.json").read_text()) for name in ("batch_72", "bitwidth_table", "single_cases")
    )
    bench.cli("toolchain", "configs", "--output", tmp_path / "out", "--template", folder / "template.json")
    assert {path.stem: path.read_text() for path in (tmp_path / "out").iterdir()} == {
        tag: json.dumps(config, indent=4, sort_keys=True) for tag, config in batch.items()
    }

    template = load_template(folder / "template.json")

    def made(**stated):
        try:
            return generate(template, choose(stated))
        except ValueError:
            return None

    assert {name for name, case in cases.items() if made(**case["args"]) != case.get("config")} == {
        "unchecked_nonsense",
        "deep_search_on_520",
        "mixbw",
    }
    differing = {
        (data, weight)
        for platform, by_data in table["table"].items()
        for data, by_weight in by_data.items()
        for weight, flags in by_weight.items()
        for flag, (i, o, c) in zip(flags, table["io_order"], strict=True)
        if bool(made(platform=int(platform), dp_bw=data, wt_bw=weight, in_bw=i, out_bw=o, cpu_bw=c)) != int(flag)
    }
    assert differing == {("mixbw", "mixbw"), ("mixbw", "int16"), ("int16", "mixbw")}
