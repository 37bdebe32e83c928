import io
import shlex

import pytest

from hwassets.base.masking import masked, masked_arguments
from hwassets.host.output import last_output


@pytest.mark.parametrize(
    "command",
    [
        "run --api-key=SECRET",
        "run --api_key SECRET --n 4",
        "run --token SECRET",
        "run --db-password 'SECRET, and SECRET'",
        "run '--password=SECRET SECRET'",
        "run --wandb-key 0a1b2c3d4e5fSECRET",
        "run hub.token=SECRET",
        "env HF_TOKEN=SECRET AWS_SECRET_ACCESS_KEY=SECRET PGPASSWORD=SECRET run",
        "env WANDB_KEY=0a1b2cSECRET DB_PASS=SECRET MYSQL_PWD=SECRET NPMTOKEN=SECRET run --openaiApiKey=SECRET",
        f"git clone https://{'0a' * 17}SECRET@host/x",
        "env 'DB_PASSWORD=SECRET SECRET' run",
        "docker run -e OPENAI_API_KEY=SECRET image",
        "docker run --env=OPENAI_API_KEY=SECRET image",
        """sh -c 'export GITHUB_TOKEN="SECRET SECRET"; run --api-key SECRET'""",
        "curl -H 'Authorization: bearer SECRET' -H 'X-Api-Key: SECRET' host",
        "curl 'https://host/v1?model=a&access_token=SECRET'",
        "curl -u me:SECRET host",
        "psql postgresql://me:SECRET@host/db",
        """run --config '{"api_key": "SECRET"}'""",
        "login hf_SECRETabcdefghijklmnopqrstuv",
    ],
)
def test_a_secret_is_masked_in_a_command_and_in_a_line(command):
    assert "SECRET" not in shlex.join(masked_arguments(shlex.split(command))).replace("AWS_SECRET", "")
    if "SECRET SECRET'" not in command:  # in a line, nothing says where such a value ends
        assert "SECRET" not in masked(command).replace("AWS_SECRET", "")
    assert masked(command).startswith(command.split()[0])


@pytest.mark.parametrize(
    "command",
    [
        "serve --max-tokens 128 --tokenizer gpt2 --eos-token 50256 --tokens-per-batch=4096",
        "sort --key=2,2 --sort-key timestamp data",
        "openssl speed --key-size 4096 aes-256-gcm",
        "opt --pass=licm --passes=inline",
        "env NUM_KEYS=1000 PAD_TOKEN=0 MONKEY=1 bench --monkey 7",
        "bench --model hf_model_with_a_long_name_v2 https://host:8080/a@b",
        "docker run -u 1000:1000 image",
        "fetch --token --verbose",
        "env LLVM_PASS=mem2reg SORT_KEY=name USE_AUTH=true PWD=/a run --token 128 --pass=loop-unroll-x4",
        "run --key=RSA-2048-OAEP-256 --key data/rsa2048.pem",
    ],
)
def test_what_tells_benchmarks_apart_stays(command):
    assert masked_arguments(command.split()) == command.split()
    assert masked(command) == command


def test_a_secret_is_masked_though_its_name_lies_before_the_quoted_end_of_the_output():
    output = io.BytesIO(b"--password=" + b"hunter2" * 20 + b"\nit failed")
    assert last_output(output, 50) == "--password=***\nit failed"
