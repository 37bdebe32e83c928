"""Starts a device's jobs where its settings say, and finds them again after a restart.

An asset has one job at a time on each device. While that is on another host, a file in store/jobs/ names it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shlex import quote

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from hwassets.base.errors import Unavailable
from hwassets.base.files import write_whole
from hwassets.base.keys import fingerprint, slug
from hwassets.host.gpus import hardware_name
from hwassets.host.jobs import Job, JobFailed
from hwassets.host.jobs.local import LocalJob
from hwassets.host.jobs.remote import RemoteJob, Site
from hwassets.host.jobs.shell import OutOfReach, Shell
from hwassets.host.meters.metering import Power
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.folder.settings import DeviceSettings
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import now
from hwassets.lab.storage.provenance import host_name


class JobRecord(msgspec.Struct, frozen=True):
    name: str
    asset: str
    device: str
    route: str
    """A hash of the host that the device's `ssh` names, and of whether it has `slurm`."""
    home: str
    folder: str
    title: str = ""
    """What its host calls it, such as Slurm job 12. Empty until it has started."""
    config: str | None = None
    work: str = ""
    """What the asset must know to take its results. Empty if they are of no use after a restart."""

    @property
    def partition(self) -> Partition:
        return Partition(self.device, self.config)


class Slot:
    """The right to run one asset's job on one device."""

    def __init__(self, lab: Lab, asset: str, device: str, reporter: Reporter) -> None:
        self._lab, self._asset, self._device, self._reporter = lab, asset, device, reporter
        self._stated = lab.settings().devices.get(device, DeviceSettings())
        self._route = fingerprint((self._stated.ssh or [])[-1:], self._stated.slurm is None)
        self._key = _key(asset, device)
        self._file = _folder(lab) / f"{self._key}.json"
        self.folder = lab.paths.cache / "jobs" / self._key
        """For its files on this host."""

    def left_over(self) -> JobRecord | None:
        """Returns the job that a killed process left, if its results may yet be taken."""
        record = self._record()
        return record if record and record.title and record.work else None

    @contextmanager
    def resumed(self, record: JobRecord) -> Iterator[RemoteJob]:
        self._reporter.notice(f"found {record.title} again")
        with self._recorded(record) as job:
            yield job

    @contextmanager
    def new(self, runs_on: str, power: Power | None = None) -> Iterator[Job]:
        """Cancels any job that was left. Leaving the block cancels this one, and deletes its files."""
        name = f"{now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
        if left := self._record():
            self._job(left).close()
        if self._stated.is_elsewhere:
            with self._recorded(JobRecord(name, self._asset, self._device, self._route, *self._places())) as job:
                yield job
            return
        if not hardware_name(runs_on, of_command=True):
            raise Unavailable(f"this host has no {runs_on}")
        local = LocalJob(name, self.folder, self._lab.paths.root, runs_on, power, self._reporter.notice)
        try:
            yield local
        finally:
            local.close()

    def remember(self, config: str | None, work: str) -> None:
        """Notes what the new job is for, so that its results can be taken after a restart."""
        self._amend(config=config, work=work)

    @contextmanager
    def _recorded(self, record: JobRecord) -> Iterator[RemoteJob]:
        self._save(record)
        job, is_left = self._job(record), False
        try:
            yield job
        except (OutOfReach, OSError):  # with this host's disk full, say, its results are still there
            is_left = bool(job.title)
            raise
        finally:
            if not is_left:
                self._close(job)

    def _close(self, job: RemoteJob) -> None:
        try:
            job.close()
        except JobFailed as error:
            if job.title:  # its record stays, for the next run to end it
                self._reporter.warning(f"{job.title} could not be cancelled: {error}")
                return
        self._file.unlink(missing_ok=True)

    def _job(self, record: JobRecord) -> RemoteJob:
        def on_start(title: str) -> None:
            self._amend(title=title)
            self._reporter.notice(f"started {title}")

        stated = self._stated
        site = Site(Shell(stated.ssh or ()), stated.slurm, record.home, record.folder)
        job = RemoteJob(record.name, site, self.folder / "fetched", self._reporter.notice, on_start)
        job.title = record.title
        return job

    def _places(self) -> tuple[str, str]:
        """Returns where relative paths start on the device's host, and the folder for this slot's jobs there."""
        paths, stated = self._lab.paths, self._stated
        own = f"{fingerprint(host_name(), str(paths.root))}/{self._key}"  # several labs may use one host
        if not stated.ssh:
            return str(paths.root), str(paths.named(stated.folder) / own if stated.folder else self.folder)
        wanted = quote((stated.folder or ".cache/hwassets").removeprefix("~/"))
        *_, home, folder = Shell(stated.ssh).ask(f"pwd && mkdir -p {wanted} && cd {wanted} && pwd").splitlines()
        return home, f"{folder}/{own}"

    def _record(self) -> JobRecord | None:
        record = _read(self._file)
        if record and record.route != self._route:
            self._reporter.warning(
                f"{record.title or 'a job'} is left to itself, since {self._device} has another host now"
            )
            self._file.unlink()
            return None
        return record

    def _amend(self, **changes: str | None) -> None:
        if record := _read(self._file):
            self._save(replace(record, **changes))

    def _save(self, record: JobRecord) -> None:
        write_whole(self._file, msgspec.json.encode(record))


@contextmanager
def job_slot(lab: Lab, asset: str, device: str, reporter: Reporter) -> Iterator[Slot]:
    with lab.lock(f"job-{_key(asset, device)}"):
        yield Slot(lab, asset, device, reporter)


def unattended_jobs(lab: Lab) -> list[JobRecord]:
    """Returns the jobs whose results no process is waiting for."""
    found = []
    for file in sorted(_folder(lab).glob("*.json")):
        with suppress(Timeout), FileLock(lab.lock(f"job-{file.stem}").lock_file, blocking=False):
            found.append(_read(file))
    return [record for record in found if record and record.title and record.work]


def _key(asset: str, device: str) -> str:
    return f"{slug(asset)}@{slug(device)}"


def _folder(lab: Lab) -> Path:
    return lab.paths.store / "jobs"


def _read(file: Path) -> JobRecord | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=JobRecord)
    except (FileNotFoundError, ValueError):
        return None
