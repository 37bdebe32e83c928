import json
import random
from collections import Counter

import numpy as np
import pytest

from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import Artifact
from hwassets.pim.verify.verifier import verify
from hwassets_tests.pim import programs
from hwassets_tests.pim.programs import READER, WRITER, ld, record, recv, send, sldi, st, sync, wait, write
from hwassets_tests.support.samples import SAMPLES


def verified(*cores):
    return verify(Artifact([np.frombuffer(code, isa.RECORD) for code in cores], [[] for _ in cores], {}))


LOAD = record(25, 2, 1, g3=8)
CASES = {
    "two readers": ([WRITER, READER, READER], set()),
    "a counter waited on twice": ([WRITER[:-20] + wait(1) + wait(1), READER, READER], set()),
    "released by a rendezvous": ([st(0) + sync(1, 0) + send(1), wait(0) + ld(0) + recv(0)], set()),
    "a slot that two cores take turns at": ([st(0) + send(1) + recv(1), recv(0) + st(32) + send(0)], set()),
    "adjacent bytes": ([st(0), st(64), ld(128)], set()),
    "no release": ([st(0) + sync(1, 0), wait(0) + ld(0)], {"overwrite_before_read"}),
    "released too early": ([st(0) + send(1) + recv(1), recv(0) + send(0) + ld(0)], {"overwrite_before_read"}),
    "always the last pass's data": (
        [wait(0) + st(0) + sync(1, 0), ld(0) + sync(0, 0) + wait(0)],
        {"read_before_ready"},
    ),
    "one shared byte": ([st(0), st(63)], {"conflicting_stores"}),
    "arithmetic that wraps": (
        [st(0), sldi(1, 2**30) + record(7, 1, 1, 2) + record(3, 1, 1, 1) + LOAD],
        {"overwrite_before_read"},
    ),
    "an offset": ([st(64), sldi(1, 0) + record(25, 2, 1, g1=2, g2=60, g3=8)], {"overwrite_before_read"}),
    "a scalar load is a load": ([st(0), record(2, 5, 1, g2=8)], {"overwrite_before_read"}),
    "an address from memory": ([st(64), record(2, 1, 3) + LOAD], {"unknown_address"}),
    "an address that drifts": ([st(640), LOAD + record(6, 1, 1, 64)], {"unknown_address"}),
    "a register left from the last pass": ([st(640), LOAD + sldi(1, 640)], {"unknown_address"}),
    "a source that runs ahead": (
        [st(0) + sync(2, 0) + wait(0), sync(2, 0), wait(0, 2) + ld(0) + sync(0, 0)],
        {"read_before_ready"},
    ),
    "a surplus token": ([sync(1, 0) * 2, wait(0)], {"leaked_tokens"}),
    "sizes": ([send(1), recv(0, 16)], {"size_mismatch"}),
    "head to head": ([send(1) + recv(1), send(0) + recv(0), wait(0)], {"cycle", "unmatched_wait"}),
    "to itself": ([send(0) + recv(0)], {"cycle"}),
    "no recv": ([send(1), b""], {"unmatched_send"}),
}


@pytest.mark.parametrize("name", CASES)
def test_small_programs(name):
    cores, kinds = CASES[name]
    found = {finding.kind for finding in verified(*cores).findings if finding.verdict != "safe"}
    assert found >= kinds if "overwrite" in str(found) and kinds else found == kinds


def test_a_finding_names_its_place_and_many_are_grouped(bench, tmp_path):
    slots = range(0, 6400, 64)
    folder = write(
        tmp_path / "a", b"".join(map(st, slots)) + sync(1, 0), wait(0) + b"".join(ld(n + 8, 4) for n in slots)
    )
    printed = json.loads(bench.cli("pim", "verify", folder, "--format", "json", status=1).out)
    [finding] = printed.pop("findings")
    assert printed == {"verdict": "race", "deadlock_free": True, "race_free": False, "shared_publications": 0}
    place = [finding[key] for key in ("core", "pc", "other_core", "other_pc", "address", "bytes", "iteration", "count")]
    assert place == [0, 1, 1, 2, 8, 4, 1, 100]
    assert len(verified(*[st(0)] * 60).findings) == 21
    assert bench.cli("pim", "verify", write(tmp_path / "b", WRITER, READER, READER)).out.startswith("safe")


def explore(cores, passes):
    """Every interleaving of so many passes. A race is two conflicting accesses that are both next."""
    found, seen, waiting = set(), set(), [(0,) * len(cores)]
    while waiting:
        if (state := waiting.pop()) in seen:
            continue
        seen.add(state)
        tokens, moves = Counter(), []
        for core, at in enumerate(state):
            for op, a, b in (cores[core] * passes)[:at]:
                tokens[(a, b) if op == "sync" else (core, a)] += {"sync": 1, "wait": -b}.get(op, 0)
        due = {
            core: cores[core][at % len(cores[core])] for core, at in enumerate(state) if at < passes * len(cores[core])
        }
        for core, (op, a, b) in due.items():
            if op == "send" and due.get(a, ())[:2] == ("recv", core):
                moves.append({core, a})
            elif op in ("ld", "st", "sync") or (op == "wait" and tokens[core, a] >= b):
                moves.append({core})
            others = [(x, y) for other, (kind, x, y) in due.items() if other != core and kind in ("ld", "st")]
            if op == "st" and any(x < a + b and a < x + y for x, y in others):
                found.add("race")
        if due and not moves:
            found.add("deadlock")
        waiting += [tuple(at + (core in move) for core, at in enumerate(state)) for move in moves]
    return found


def random_program(rng):
    """Mostly well synchronised, so that the verdicts are close calls."""
    cores, owner = [[] for _ in range(rng.choice([2, 3, 3]))], 0
    for last in [False] * rng.randint(1, 3) + [True]:
        cores[owner] += [(rng.choice(["st", "st", "ld"]), rng.randrange(4), rng.randint(1, 2))] * (rng.random() < 0.7)
        receiver, counter = 0 if last else rng.randrange(len(cores)), rng.randrange(2)
        if receiver != owner and rng.random() < 0.3:
            cores[owner].append(("send", receiver, 1))
            cores[receiver].append(("recv", owner, 1))
        elif receiver != owner:
            helpers = [core for core in range(len(cores)) if core != receiver and rng.random() < 0.25]
            for core in (owner, *helpers):
                cores[core].append(("sync", receiver, counter))
            cores[receiver].append(("wait", counter, 1 + len(helpers)))
        owner = receiver
    if (core := rng.choice(cores)) and rng.random() < 0.6:
        moved = core.pop(rng.randrange(len(core)))
        core.insert(rng.randint(0, len(core)), moved) if rng.random() < 0.8 else None
    return cores


def test_the_verdict_agrees_with_exhaustive_interleaving():
    tally = Counter()
    for seed in range(700):
        cores = random_program(random.Random(seed))
        found = verified(*(b"".join(getattr(programs, op)(a, b) for op, a, b in core) for core in cores))
        truth, kinds = explore(cores, 3), {finding.kind for finding in found.findings}
        tally[found.verdict] += 1
        assert found.verdict != "safe" or not truth, (seed, cores)
        assert found.deadlock_free != ("deadlock" in explore(cores, 1)), (seed, cores)
        assert "race" in truth or not kinds & {"overwrite_before_read", "conflicting_stores"}, (seed, cores)
    assert min(tally[verdict] for verdict in ("safe", "race", "deadlock")) > 40, tally


@pytest.mark.samples
def test_the_tiny_cases_get_their_truth(bench):
    rows = [line.split(" | ") for line in (SAMPLES / "pim/SOURCES.md").read_text().splitlines()]
    truths = {
        row[0][2:]: row[3].split()[0]
        for row in rows
        if len(row) == 5 and (SAMPLES / "pim/tiny" / row[0][2:] / "config.json").exists()
    }
    assert len(truths) == 23
    for name, truth in truths.items():
        verdict = {"fine": "safe", "simulator": "safe", "malformed": "invalid", "unsupported": "invalid"}.get(
            truth, truth
        )
        printed = bench.cli(
            "pim", "verify", SAMPLES / "pim/tiny" / name, "--format", "json", status=int(verdict != "safe")
        )
        assert json.loads(printed.out)["verdict"] == verdict, name
