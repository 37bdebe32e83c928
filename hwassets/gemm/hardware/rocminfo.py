"""Reads rocminfo's output into hardware profiles. GPU UUIDs identify a card and are never kept."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import tidy_name, to_name
from hwassets.gemm.hardware.profiles import DEVICE_PROFILES

_NUMBERS = {
    "Compute Unit": "hw_num_cus",
    "SIMDs per CU": "hw_simds_per_cu",
    "Shader Engines": "hw_shader_engines",
    "Shader Arrs. per Eng.": "hw_shader_arrays_per_engine",
    "Max Clock Freq. (MHz)": "hw_max_clock_mhz",
    "Wavefront Size": "hw_wavefront_size",
    "Max Waves Per CU": "hw_max_waves_per_cu",
    "Chip ID": "hw_chip_id",
    "L1": "hw_l1_cache_kb",
    "L2": "hw_l2_cache_kb",
    "L3": "hw_l3_cache_kb",
    "GROUP Size": "hw_lds_capacity",
}
_OLD_KEYS = {"Max Clock Frequency (MHz)": "Max Clock Freq. (MHz)", "Waves Per CU": "Max Waves Per CU"}
_KEYS = ("Marketing Name", "Name", "Device Type", "Segment", "Size", *_NUMBERS, *_OLD_KEYS)
# A key follows the indentation or a prefix, never another word: `Cacheline Size` is not `Size`.
_ENTRY = re.compile(rf"(?<![A-Za-z.] )(?<!\w)({'|'.join(map(re.escape, _KEYS))}):+(.*)")
_AGENT = re.compile(r"(?<!\w)Agent \d+\s*$")
_NUMBER = re.compile(r"(\d{1,12})(?:\s*\(0x[0-9a-fA-F]+\))?(?:\s*KB)?")


@dataclass
class _Agent:
    line: int
    entries: dict[str, str] = field(default_factory=dict)


def _agents(content: Content) -> list[_Agent]:
    agents, segment = [_Agent(1)], ""  # a pasted copy may lack its first `Agent` line
    for number, line in content.lines():
        if _AGENT.search(line):
            agents.append(_Agent(number))
        elif entry := _ENTRY.search(line):
            key, value = _OLD_KEYS.get(entry[1], entry[1]), entry[2].strip()
            if not line.endswith("\n") and value.isdigit():
                continue  # the file may end inside this number
            if key == "Segment":
                segment = value
            if key == "Device Type" and key in agents[-1].entries:
                raise Refusal(f"line {number}: two agents with no `Agent N` line between; save rocminfo's whole output")
            # The first Name is the agent's; later ones are its ISAs.
            agents[-1].entries.setdefault(f"{segment} Size" if key == "Size" else key, value)
    return agents


def _profile(agent: _Agent) -> dict[str, object]:
    entries = agent.entries
    if missing := [key for key in ("Name", "Compute Unit", "Max Clock Freq. (MHz)") if key not in entries]:
        raise BadRecord(f"the GPU agent has no {missing[0]!r}")
    marketing_name = tidy_name(entries.get("Marketing Name"))
    profile: dict[str, object] = {
        "hw_gfx_name": to_name(entries["Name"], "Name"),
        "hw_marketing_name": to_name(marketing_name, "Marketing Name") if marketing_name else None,
    }
    for key, column in _NUMBERS.items():
        number = _NUMBER.fullmatch(entries[key]) if key in entries else None
        if entries.get(key) and number is None:
            raise BadRecord(f"{key} is {excerpt(entries[key])}, not a number")
        profile[column] = number and int(number[1]) * (1024 if column == "hw_lds_capacity" else 1)
    return profile


def gpu_profiles(content: Content, notes: Notes) -> list[dict[str, object]]:
    """One `device_profiles` row for each kind of GPU."""
    profiles: list[tuple[int, dict[str, object]]] = []
    for agent in _agents(content):
        try:
            if agent.entries.get("Device Type") == "GPU":
                profile = _profile(agent)
                if profile["hw_lds_capacity"] is None:  # the last figure of an agent
                    notes.problem(agent.line, "the GPU agent is cut short")
                    if profiles:
                        continue
                profiles.append((agent.line, profile))
        except BadRecord as error:
            notes.problem(agent.line, str(error))
    if not profiles and not notes.problems:
        raise Refusal("it is rocminfo's output, but lists no GPU")
    counts = Counter(tuple(profile.items()) for _, profile in profiles)
    lines = {tuple(profile.items()): line for line, profile in reversed(profiles)}
    rows = [dict(items, kind="gpu", gpu_count=count, source_line=lines[items]) for items, count in counts.items()]
    for row in rows:
        row["device"] = row["hw_marketing_name"] or f"{row['hw_gfx_name']}-{row['hw_num_cus']}cu"
    if len({row["device"] for row in rows}) < len(rows):  # one product, partitioned in two ways
        for number, row in enumerate(rows, 1):
            row["device"] = f"{row['device']} #{number}"
    return rows


def _recognise(content: Content) -> bool:
    head = content.text_head
    return content.is_text and ("HSA Agents" in head or ("Device Type:" in head and "Compute Unit:" in head))


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    yield DEVICE_PROFILES.batch(gpu_profiles(content, notes))


ROCMINFO = Reader("rocminfo", 2, (DEVICE_PROFILES,), _recognise, _read)
