"""`hwassets pim verify` against Raptor's lifetime check, at ten times the events, and on a million instructions."""

import sys
import tempfile
from pathlib import Path

from measuring import HWASSETS, SHARED_TOOLS, Cost, cost_of, print_machine, typical

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from hwassets_tests.pim.programs import ld, st, sync, wait, write


def fan_out(folder: Path, slots: int) -> Path:
    """One writer and two readers."""
    places = range(0, 64 * slots, 64)
    writer = b"".join(map(st, places)) + sync(1, 0) + sync(2, 0) + wait(1, 2)
    return write(folder, writer, *[wait(0) + b"".join(map(ld, places)) + sync(0, 1)] * 2)


def ring(folder: Path, cores: int, rounds: int) -> Path:
    """In each round, every core publishes a slot to the next two: 12 instructions."""

    def one_round(core: int, number: int) -> bytes:
        later, earlier = ([(core + sign * step) % cores for step in (1, 2)] for sign in (1, -1))
        publish = st(64 * (number * cores + core)) + b"".join(sync(other, 0) for other in later)
        read = b"".join(ld(64 * (number * cores + other)) for other in earlier) + b"".join(
            sync(other, 1) for other in earlier
        )
        return publish + wait(0, 2) + read + wait(1, 2)

    return write(folder, *(b"".join(one_round(core, number) for number in range(rounds)) for core in range(cores)))


def ours(folder: Path, times: int = 5) -> Cost:
    return typical([cost_of(HWASSETS, "pim", "verify", folder) for _ in range(times)])


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        small = ours(fan_out(Path(scratch, "a"), 2000))
        upstream = cost_of(sys.executable, SHARED_TOOLS / "baseline.py", "pim", Path(scratch, "a"))
        print(
            f"2,000 slots, upstream   {upstream}\n2,000 slots             {small}  1/{upstream.cpu_s / small.cpu_s:.0f}"
        )
        large = ours(fan_out(Path(scratch, "b"), 20_000))
        print(f"20,000 slots            {large}  {large.cpu_s / small.cpu_s:.1f} times")
        tenth, million = (ours(ring(Path(scratch, f"r{rounds}"), 168, rounds), 1) for rounds in (50, 500))
        print(f"100,800 on 168 cores    {tenth}")
        print(f"1,008,000 on 168 cores  {million}  {million.cpu_s / tenth.cpu_s:.1f} times")
