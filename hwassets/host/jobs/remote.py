"""A job on another host, which needs only a POSIX shell, GNU tar and coreutils. worker.sh is its far side."""

import math
import shutil
import tarfile
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from shlex import join, quote

from hwassets.base.archives import extracted
from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.files import remove
from hwassets.base.masking import masked
from hwassets.host.environment import described_host
from hwassets.host.jobs import OUT, Finished, JobFailed, Step
from hwassets.host.jobs.shell import OutOfReach, Shell
from hwassets.host.jobs.starters import Background, Slurm, SlurmOptions
from hwassets.host.timing.measuring import Cost, cost_figures, unmeasured

PATIENCE_S = 600
"""How long a host may be out of reach before hwassets stops waiting for its job."""
HEARTBEAT_S = 120
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 30
"""Between two questions about a job. Each costs the host a login, or Slurm's controller a call."""
_FILE_SERVER_LAG_S = 60
_BY_A_SIGNAL = 128
_PACK = "tar -c -f - --dereference --hard-dereference --ignore-failed-read"
"""It exits with 1 if it only had to leave out a link that leads nowhere."""
_NO_ENERGY = unmeasured("energy_above_idle", "J", "a suite is not metered on another host")


@dataclass(frozen=True)
class Site:
    """Where a device's jobs run."""

    shell: Shell
    slurm: SlurmOptions | None
    home: str
    folder: str
    """For one job at a time."""


class RemoteJob:
    def __init__(
        self, name: str, site: Site, fetched: Path, notice: Callable[[str], None], on_start: Callable[[str], None]
    ) -> None:
        """`fetched` is a folder of this host for what comes back. `on_start` is given the job's `title`."""
        self.name, self.home = name, site.home
        self.title = ""
        """What its host calls it, once it has been started."""
        self._site, self._shell, self._fetched, self._notice = site, site.shell, fetched, notice
        self._on_start = on_start
        self._folder = f"{site.folder}/{name}"
        self._starter = (
            Background(site.shell, name, self._folder)
            if site.slurm is None
            else Slurm(site.shell, name, self._folder, site.slurm)
        )
        self._n_batches = self._n_steps = 0
        self._is_over = False
        self._is_busy = threading.Event()

    def place(self, name: str, is_kept: bool = False) -> str:
        return f"{self._site.folder}/kept/{name}" if is_kept else f"{self._folder}/given/{name}"

    def has(self, place: str) -> bool:
        return self._shell.ask(f"if [ -d {quote(place)} ]; then echo there; fi").endswith("there")

    def put(self, folder: Path, place: str) -> None:
        with tempfile.TemporaryFile(dir=folder.parent) as packed:
            with tarfile.open(fileobj=packed, mode="w") as archive:
                archive.add(folder, ".")
            packed.seek(0)
            there = quote(place)
            # With -m its files get that host's time, so that make does not find them in the future.
            self._shell.run(f"rm -rf {there} && mkdir -p {there} && tar -x -m -o -f - -C {there}", packed)
        remove(folder)

    def run(self, steps: Sequence[Step], is_last: bool = False) -> list[Finished]:
        self._is_busy.set()
        self._n_batches += 1
        script = "last\n" * is_last + " &&\n".join(map(self._call_of, steps)) + "\n"
        self._write(f"{self._n_batches}.batch", script.encode(errors="surrogateescape"))
        if not self.title:
            self._write("worker.sh", Path(__file__).with_name("worker.sh").read_bytes())
            self.title = self._starter.start()
            self._on_start(self.title)
        results = self.results(is_last)
        self._is_busy = threading.Event()
        threading.Thread(target=self._keep_alive, args=[self._is_busy], daemon=True).start()
        return results

    def is_running(self) -> bool:
        return not self._starter.standing().is_over

    def results(self, is_last: bool = True) -> list[Finished]:
        """Waits for the latest steps. A job that an earlier process started has had one call of `run`."""
        batch = self._n_batches or 1
        self._wait_for(batch)
        self._is_over = is_last
        return self._fetch(batch)

    def close(self) -> None:
        self._is_busy.set()
        if not self._is_over:
            self._starter.cancel()
        remove(self._fetched)
        with suppress(JobFailed):  # a step that is being ended may still write there
            self._shell.run(f"rm -rf {quote(self._folder)}")

    def _keep_alive(self, is_busy: threading.Event) -> None:
        """Between two batches, hwassets may wait for this host's lock for longer than worker.sh waits for it."""
        while not is_busy.wait(HEARTBEAT_S):
            with suppress(JobFailed):
                self._shell.run(f": >{quote(self._folder)}/alive")

    def _call_of(self, step: Step) -> str:
        self._n_steps += 1
        own = f"steps-{self._n_batches}/{self._n_steps:05}"
        command = [word.replace(OUT, f"{self._folder}/{own}/out") for word in step.command]
        prefix = ["env", *(f"{name}={value}" for name, value in step.variables.items())] if step.variables else []
        return join(["step", own, step.folder or self.home, str(step.time_limit_s), *prefix, *command])

    def _write(self, name: str, content: bytes) -> None:
        folder = quote(self._folder)
        self._shell.ask(f"mkdir -p {folder} && cd {folder} && cat >part && mv part {name}", content)

    def _wait_for(self, batch: int) -> None:
        seconds, heard_at, told = _FIRST_WAIT_S, time.monotonic(), "is running"
        while True:
            try:
                if self._appears(f"{batch}.done", seconds):
                    return None
                standing, heard_at = self._starter.standing(), time.monotonic()
                if standing.is_over:
                    return self._ended(batch, standing.text)
                news = standing.text
            except OutOfReach as error:
                if time.monotonic() - heard_at > PATIENCE_S:
                    raise OutOfReach(f"{self.title} is lost for now, since {error}") from error
                news = "is out of reach; trying again"
                time.sleep(seconds)
            if news != told and seconds > _FIRST_WAIT_S:
                self._notice(f"{self.title} {(told := news)}")
            seconds = min(2 * seconds, _LONGEST_WAIT_S)

    def _ended(self, batch: int, how: str) -> None:
        """Raises JobFailed, unless the job has ended because it is done."""
        self._is_over = True
        if not self._appears(f"{batch}.done", _FILE_SERVER_LAG_S if how == "ended early" else 0):
            error = JobFailed(f"{self.title} {how}")
            latest = f"$(ls -d steps-{batch}/* | tail -n 1)"
            ends = f'cd {quote(self._folder)} && for f in "{latest}"/std??? job.log; do tail -n 20 "$f"; done; true'
            error.output = "\n".join(map(masked, self._shell.ask(ends).splitlines()))
            raise error

    def _appears(self, name: str, seconds: float) -> bool:
        pause = min(seconds / 10, 1)
        is_there = f"ls {quote(self._folder)} | grep -qx {name}"
        rounds = f"seq {math.ceil(seconds / pause) if seconds else 0}"
        line = f"for _ in $({rounds}); do {is_there} && break; sleep {pause}; done; if {is_there}; then echo there; fi"
        return self._shell.ask(line).endswith("there")

    def _fetch(self, batch: int) -> list[Finished]:
        self._fetched.mkdir(parents=True, exist_ok=True)
        with (packed := self._fetched / "steps.tar").open("wb") as file:
            self._shell.run(f"{_PACK} -C {quote(self._folder)} host steps-{batch} || [ $? = 1 ]", stdout=file)
        remove(steps := self._fetched / f"steps-{batch}")
        try:
            with extracted(Content(packed), under=self._fetched) as folder:
                labels = described_host(_facts((folder / "host").read_text(errors="replace")))
                shutil.move(folder / steps.name, steps)
        except Refusal as error:
            raise JobFailed(f"what {self.title} sent back is refused: {error}") from error
        return [_finished(folder, labels) for folder in sorted(steps.iterdir())]


def _facts(text: str) -> dict[str, list[str]]:
    facts = defaultdict(list)
    for name, _, value in (line.partition("=") for line in text.splitlines()):
        facts[name].append(" ".join(value.split()))
    return facts


def _finished(folder: Path, labels: dict[str, str]) -> Finished:
    (folder / "out").mkdir(exist_ok=True)
    try:
        status, start, end, limit = map(float, (folder / "cost").read_text().split())
    except (OSError, ValueError) as error:
        raise JobFailed("the host gave no time for a step; its disk may be full, or its `date` not GNU's") from error
    cpu_s = peak_kib = None
    with suppress(OSError, ValueError):
        user, system, peak_kib = map(float, (folder / "usage").read_text().split()[-3:])
        cpu_s = user + system
    cost = Cost(
        int(_BY_A_SIGNAL - status if _BY_A_SIGNAL < status <= _BY_A_SIGNAL + 64 else status),
        (start, end),
        cpu_s,
        peak_kib,
        passed_limit_s=limit if status and end - start >= limit else None,
    )
    started_at = datetime.fromtimestamp(min(start, time.time()), UTC).replace(tzinfo=None)
    return Finished(folder, started_at, cost.failure, [*cost_figures(cost), _NO_ENERGY], labels)
