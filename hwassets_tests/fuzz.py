"""Mutates every specimen and reads it, under caps on time and memory. `python -m hwassets_tests.fuzz [ROUNDS]`."""

import gzip
import random
import re
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

from hwassets.base.content import Content
from hwassets.base.errors import HwassetsError
from hwassets.base.readers import Notes, read_batches
from hwassets.host.memory import limit_memory
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.settings import load_settings, settings_template
from hwassets.lab.intake.run_files import RUN_FILE, RunFiles
from hwassets.pim.formats.targets import built_in, load_target
from hwassets.toolchain.configs import load_template
from hwassets_tests.specimens import specimens, write
from hwassets_tests.support.reading import reader_of

SECONDS, MEMORY_MIB = 20, 2000
IN_A_CHILD = (".onnx", ".mat")
"""Each try costs a process, so they get a twentieth of the rounds."""
VALUES = [
    *(
        b"0",
        b"-1",
        b"1e999",
        b"1e-320",
        b"9" * 30,
        b"4294967296",
        b"2000000000",
        b"0.5",
        b"NaN",
        b"null",
        b"true",
        b"[]",
        b"{}",
    ),
    *(b'""', b'"x"', b'"\\ud800"', b"[[1]]", b'{"a": null}', b"\xff", b"\0", b"[" * 3000, b"../x", "\u0663".encode()),
]


def mutated(data, rng):
    if data.startswith(b"\x1f\x8b") and rng.random() < 0.8:
        return gzip.compress(mutated(gzip.decompress(data), rng))
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(data) + 1)
        end, kind = start + rng.choice([1, 4, 50]), rng.random()
        tokens = list(
            re.finditer(rb'-?\d[\d.e+-]*|"[^"\n]*"|\[[^\[\]]*\]|\{[^{}]*\}'.split(b"|")[rng.randrange(4)], data)
        )
        if kind < 0.6 and tokens:
            (start, end), new = rng.choice(tokens).span(), rng.choice(VALUES)
        else:
            new = rng.choice([rng.randbytes(end - start), b"\xff" * (end - start), b"", data[start:end] * 3])
        data = data[:start] + new + (data[end:] if kind < 0.95 else b"")
    return data


def read(path):
    content, notes = Content(path), Notes()
    reader = reader_of(content)
    list(read_batches(reader, content, notes))
    return reader.kind


def read_run_file(path):
    if fault := RunFiles(LabPaths(path.parent / "lab")).describe(path.parent).fault:
        raise HwassetsError(fault)


def others(folder):
    """The files that settings name, each with what reads it."""
    target = built_in("arch-a").write(folder).read_text()
    settings = re.sub(r"(?m)^# (?=\[|\w+ = )", "", settings_template(built_in_catalog()))
    return {
        "target": (
            {"t.json": target, "network.json": '{"latency": {"0": {"1": 4}}}'},
            lambda path: load_target("t", path / "t.json"),
        ),
        "template.json": ('{"dynasty": {}, // x\n"knerex": {"a": 1}, "compiler_piano": {},}', load_template),
        RUN_FILE: ('device = "a"\ntime = 2026-01-02\ncommit = "3f"\nlabels = { rocm = "7.1", n = 2 }\n', read_run_file),
        "hwassets.toml": (settings, lambda path: load_settings(path, built_in_catalog())),
    }


def fuzz(rounds):
    def too_slow(*_):
        raise SystemError("the time is up")

    counts, kinds = Counter(), set()
    signal.signal(signal.SIGALRM, too_slow)
    with tempfile.TemporaryDirectory() as scratch:
        cases = {name: (content, read) for name, content in specimens().items()} | others(Path(scratch))
        limit_memory(MEMORY_MIB)
        for name, (content, parse) in cases.items():
            kinds.add(str(parse(write(Path(scratch, name), content)))[:40])
            for number in range(max(2, rounds // 20) if name.endswith(IN_A_CHILD) else rounds):
                rng, path = random.Random(f"{name} {number}"), write(Path(scratch, name), content)
                file = path / rng.choice(list(content)) if isinstance(content, dict) else path
                file.write_bytes(mutated(file.read_bytes(), rng))
                signal.alarm(SECONDS)
                try:
                    parse(path)
                    counts["read"] += 1
                except HwassetsError:
                    counts["refused"] += 1
                except Exception as error:
                    place = [
                        frame for frame in traceback.extract_tb(error.__traceback__) if "/hwassets/" in frame.filename
                    ][-1]
                    counts[f"FAULT {name}: {type(error).__name__} at {Path(place.filename).name}:{place.lineno}"] += 1
                signal.alarm(0)
    return counts + Counter(
        f"FAULT no specimen for {reader.kind}"
        for reader in built_in_catalog().readers
        if reader.kind not in {*kinds, "onnx_with_data"}
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tally = fuzz(int(sys.argv[1]) if sys.argv[1:] else 1000)
    print("\n".join(f"{count:>7} {what}" for what, count in sorted(tally.items())))
    sys.exit(any(what.startswith("FAULT") for what in tally))
