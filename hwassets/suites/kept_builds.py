"""The build that a suite keeps from one config's run to the next, so that a commit is built once for all."""

import time
from pathlib import Path

import msgspec

from hwassets.base.files import write_whole

_LONGEST_PAUSE_S = 3600


class _Uses(msgspec.Struct):
    commit: str
    configs: list[str]
    last_at: float


class KeptBuild:
    """It serves each config once, in one sitting. So a new compiler shows the next night, though the commit stays."""

    def __init__(self, file: Path, config: str, commit: str, is_there: bool) -> None:
        """`file` lists the configs that it has served."""
        self._file, self._config, self._commit = file, config, commit
        served = self._read() if is_there else []
        self.can_serve = bool(served) and config not in served
        self._served = served if self.can_serve else []
        file.unlink(missing_ok=True)  # until the build is known to be whole

    def note_use(self) -> None:
        write_whole(self._file, msgspec.json.encode(_Uses(self._commit, [*self._served, self._config], time.time())))

    def _read(self) -> list[str]:
        try:
            uses = msgspec.json.decode(self._file.read_bytes(), type=_Uses)
        except (FileNotFoundError, ValueError):
            return []
        return uses.configs if uses.commit == self._commit and time.time() - uses.last_at < _LONGEST_PAUSE_S else []
