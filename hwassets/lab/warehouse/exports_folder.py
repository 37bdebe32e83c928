"""Keeps exports/ in step with the current artifacts, under names that other programs can be pointed at."""

import json
import shutil

from hwassets.base.files import remove, replacing, write_whole
from hwassets.lab.lab import Lab
from hwassets.lab.storage.state import State

_INDEX = ".index.json"


def sync_exports(lab: Lab, state: State) -> None:
    """Touches only the files that it made: the index lists them."""
    root = lab.paths.exports
    wanted = {name: built.artifacts[key] for built in state.current.values() for name, key in built.exports.items()}
    try:
        index: dict[str, str] = json.loads((root / _INDEX).read_bytes())
    except (OSError, ValueError):
        index = {}
    final = {name: stored.sha256 for name, stored in wanted.items()}
    stale = [name for name in wanted if index.get(name) != final[name] or not (root / name).exists()]
    lost = [name for name in stale if not lab.store.is_intact(wanted[name])]  # `rebuild` names them
    final |= dict.fromkeys(lost, "")
    stale = [name for name in stale if name not in lost]
    if not stale and index == final:
        return
    write_whole(root / _INDEX, json.dumps(index | dict.fromkeys(stale, "")).encode())  # in case this is cut short
    for name in (index.keys() - wanted.keys()).union(lost):
        remove(root / name)
    for name in stale:
        target = root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as scratch:
            if (source := lab.store.path(wanted[name])).is_dir():
                shutil.copytree(source, scratch, copy_function=shutil.copyfile)
                remove(target)
            else:
                shutil.copyfile(source, scratch)
    write_whole(root / _INDEX, json.dumps(final).encode())
