"""A PIM artifact, from a folder, an archive of one, or a single JSON file."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hwassets.base.archives import extracted, is_archive
from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.json_records import json_bytes
from hwassets.base.text import joined
from hwassets.pim.formats import isa, json_programs

CORE_FILE = re.compile(r"core_(0|[1-9][0-9]{0,8})\.(pim|json)")
NATIVE, EXPORT, REPORT, TARGET = "pim", "pimsim_nn", "reports/pipeline_periodic.json", "target"
"""Where they are in a compiler's output folder."""
WEIGHTS, HOST_TAIL = "weights.npz", "host.onnx"
"""What our compiler adds to the native artifact."""


@dataclass(frozen=True)
class Artifact:
    programs: list[isa.Program]
    groups: list[list[int]]
    """For each core, the crossbars in each of its array groups."""
    config: dict[str, Any]
    form: str = "pimb"

    @property
    def element_bits(self) -> int | None:
        return max(
            (int(bits) for program in self.programs for bits in program["g1"][program["op"] == isa.SETBW]), default=None
        )

    @property
    def host_operators(self) -> list[str]:
        """The ONNX operators that our compiler left to the host."""
        stated = self.config.get("host_operators")
        return list(map(str, stated)) if isinstance(stated, list) else []

    @property
    def host_caveat(self) -> str | None:
        names = ", ".join(self.host_operators)
        return f"its tail ({names}) runs on the host, and is in no figure" if names else None

    @property
    def caveat(self) -> str | None:
        """Its tail, and what our compiler says against the target that it was compiled for."""
        return joined(self.host_caveat, self.config.get("caveat"))

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        groups = {f"core{core}": sizes for core, sizes in enumerate(self.groups)}
        (folder / "config.json").write_text(
            json.dumps({"core_cnt": len(self.programs), "array_group_map": groups} | self.config)
        )
        for core, program in enumerate(self.programs):
            (folder / f"core_{core}.pim").write_bytes(isa.encode(program))


@contextmanager
def opened(content: Content) -> Iterator[Path]:
    """The artifact's folder or single file, unpacked."""
    if content.is_folder or not is_archive(content):
        yield content.path
        return
    with extracted(content) as folder:
        while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
            folder = inside[0]
        yield folder


def load_artifact(path: Path, for_timing: bool = False) -> Artifact:
    """Reads an artifact. In a compiler's folder that is the native one or, for timing, the int8 export."""
    with opened(Content(path)) as place:
        if not place.is_dir():
            return _single_file(Content(place))
        inner = [name for name in (EXPORT, NATIVE)[not for_timing :] if (place / name / "config.json").is_file()]
        return _folder(place / inner[0] if inner and not (place / "config.json").exists() else place)


def _object(data: bytes | msgspec.Raw, kind: Any, where: str) -> Any:
    try:
        return msgspec.json.decode(data, type=dict[str, kind])
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{where} is not a whole JSON object ({error})") from error


def _core_count(config: dict[str, Any], where: str) -> int:
    count = config.get("core_cnt")
    if type(count) is not int or not 1 <= count <= isa.MAX_CORES:
        raise Refusal(f"{where}: core_cnt is {count!r:.40}, not from 1 to the limit of {isa.MAX_CORES:,}")
    return count


def _folder(folder: Path) -> Artifact:
    if not (folder / "config.json").is_file():
        raise Refusal("it has no config.json")
    config = _object(json_bytes(Content(folder / "config.json")), Any, "config.json")
    count, files = _core_count(config, "config.json"), {}
    for path in sorted(path for path in folder.glob("core_*") if path.is_file()):  # so .pim wins over .json
        named = CORE_FILE.fullmatch(path.name)
        if not named or int(named[1]) >= count:
            raise Refusal(f"{path.name} is not core_N.pim or core_N.json for one of its {count} cores")
        files[int(named[1])] = path
    if missing := [core for core in range(count) if core not in files]:
        raise Refusal(f"core_{missing[0]}.pim is missing; config.json says that there are {count} cores")
    paths = [files[core] for core in range(count)]
    if sum(path.stat().st_size for path in paths if path.suffix == ".pim") > isa.MAX_INSTRUCTIONS * isa.RECORD.itemsize:
        raise Refusal(f"it has more than the limit of {isa.MAX_INSTRUCTIONS:,} instructions")
    programs = [
        isa.decode(p.read_bytes(), p.name)
        if p.suffix == ".pim"
        else json_programs.decode(json_bytes(Content(p)), p.name)
        for p in paths
    ]
    return _checked(programs, config, [path.name for path in paths], "pimb" if paths[0].suffix == ".pim" else "json")


def _single_file(content: Content) -> Artifact:
    if content.head.startswith(b"PIMB"):
        raise Refusal("it is one core's program; name the folder that has config.json and every core's")
    parts = _object(json_bytes(content), msgspec.Raw, "it")
    config = _object(parts.get("config", b"{}"), Any, "its config")
    names = [f"core{core}" for core in range(_core_count(config, "its config"))]
    if strays := [key for key in parts if re.fullmatch(r"core\d+", key) and key not in names]:
        raise Refusal(f"it has {strays[0]:.40}, and its config says that there are {len(names)} cores")
    programs = [json_programs.decode(parts.get(name, b"[]"), name) for name in names]
    if "array_group_map" in config or "xbar_size" not in config:
        return _checked(programs, config, names, "single")
    # PIMCOMP writes no map, and its `group` is a count of crossbars.
    groups = {}
    for name, program in zip(names, programs, strict=True):
        products = program["op"] == isa.MVMUL
        sizes, program["g2"][products] = np.unique(program["g2"][products], return_inverse=True)
        groups[name] = sizes.tolist()
    return replace(_checked(programs, config | {"array_group_map": groups}, names, "single"), form="pimcomp")


def _checked(programs: list[isa.Program], config: dict[str, Any], names: list[str], form: str) -> Artifact:
    stated, groups = config.get("array_group_map"), []
    for core, (name, program) in enumerate(zip(names, programs, strict=True)):
        absent: list[int] | None = [] if form == "single" and not len(program) else None
        sizes = stated.get(f"core{core}", absent) if isinstance(stated, dict) else None
        if not isinstance(sizes, list) or not all(type(size) is int and 0 < size < 2**31 for size in sizes):
            raise Refusal(f"its config's array_group_map has no list of crossbar counts above 0 for core{core}")
        isa.check_program(program, len(programs), len(sizes), name)
        groups.append(sizes)
    rest = {key: value for key, value in config.items() if key not in ("core_cnt", "array_group_map")}
    return Artifact(programs, groups, rest, form)
