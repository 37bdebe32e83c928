"""A suite as an asset. A build runs one config on one device at one commit, and stores its results or failure."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from hwassets.base.errors import HwassetsError
from hwassets.host.jobs import Job, JobFailed
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.builds import BuildInputs
from hwassets.lab.building.jobs import Slot, job_slot
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.entries import Materialized
from hwassets.suites.kept_builds import KeptBuild
from hwassets.suites.storing import JOB, Order, Storing, build_inputs
from hwassets.suites.suite import Suite, asset_name
from hwassets.suites.tables import SUITE_RUNS


class SuiteAsset(Asset):
    tables = (SUITE_RUNS,)
    measures = adds_sources = True

    def __init__(self, suite: str, has_other_hosts: bool) -> None:
        self.suite, self.name = suite, asset_name(suite)
        if has_other_hosts:  # a job may wait in a queue for hours, and must not keep this host's measurements waiting
            self.pool = self.name
        self.scheme = PartitionScheme(self.name, group_name="suites", is_grid=True)
        self.description = f"The suite {suite} of hwassets.toml. A click on Materialize always measures main's tip."
        self.commit: str | None = None
        """What to measure in place of main's tip. The launchpad cannot set it, since it chooses the code to run."""

    def partitions(self, lab: Lab) -> list[Partition]:
        return Suite.called(lab, self.suite).partitions() if self.suite in lab.settings().suites else []

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterator[BuildInputs]:
        """A partition is up to date once main's tip is measured, whatever was measured after that."""
        if self.suite not in lab.settings().suites:
            return
        suite, tip = Suite.called(lab, self.suite), ""
        with suppress(HwassetsError):  # building it says why
            tip = self.commit or (suite.repository.tip() if suite.repository else "")
        for partition in partitions:
            last = lab.state().current.get((self.name, partition))
            if last and measurement_of(suite, partition, tip):
                yield BuildInputs(
                    self.name, partition, self.code_version, (), last.sources, last.settings, last.libraries
                )
            else:
                yield build_inputs(suite, partition, tip, last.sources if last else ())

    def fetch(self, lab: Lab) -> None:
        if repository := Suite.called(lab, self.suite).repository:
            repository.fetch()

    def materialize(self, lab: Lab, partition: Partition, force: bool) -> None:
        suite, device = Suite.called(lab, self.suite), partition.device or ""
        if partition not in suite.partitions():
            raise HwassetsError("the suite no longer has this device and config")
        if not self.commit:
            self.fetch(lab)
        commit = self.commit or (suite.repository.tip() if suite.repository else "")
        config = partition.config or ""
        order = Order(partition, commit, suite.labels(config, commit), suite.configs[config])
        with job_slot(lab, self.name, device, self.reporter) as slot:
            built = self._take_left_over(suite, slot, order, force)
            built = built or self._measure(suite, slot, order)
        if built.failed_in:
            raise HwassetsError(built.note)

    def _take_left_over(self, suite: Suite, slot: Slot, wanted: Order, force: bool) -> Materialized | None:
        """Stores the results of a job that a killed process left. Returns them if they are the ones asked for."""
        if not (record := slot.left_over()):
            return None
        order = Order.from_text(record.work)
        storing = Storing(suite, order, self.reporter)
        is_wanted = (order.partition, order.labels) == (wanted.partition, wanted.labels)  # the commit and the commands
        try:
            with slot.resumed(record) as job:
                is_wanted &= not force or job.is_running()  # a schedule asks for tonight's figures
                built = storing.store(job.name, job.results())
        except JobFailed as error:
            built = storing.store_failed_job(error)
        if slot.left_over():  # its host is out of reach, so no other job can start there either
            raise HwassetsError(built.note)
        if built.failed_in and not is_wanted:
            self.reporter.warning(f"{self.name} [{order.partition}]: {built.note}")
        return built if is_wanted else None

    def _measure(self, suite: Suite, slot: Slot, order: Order) -> Materialized:
        device = order.partition.device or ""
        try:
            with slot.new(suite.runs_on(device), suite.power(device)) as job:
                return self._run(suite, slot, job, order)
        except JobFailed as error:
            return Storing(suite, order, self.reporter).store_failed_job(error)

    def _run(self, suite: Suite, slot: Slot, job: Job, order: Order) -> Materialized:
        partition, commit, key = order.partition, order.commit, suite.build_key(order.partition)
        folder = job.place(key, is_kept=True) if suite.repository else None
        kept = KeptBuild(slot.folder / f"{key}.json", partition.config or "", commit, not folder or job.has(folder))
        if suite.repository and folder and not kept.can_serve:
            self.reporter.working(f"checking out {commit[:7]}")
            suite.repository.check_out(commit, job, folder)
        build = [] if kept.can_serve else suite.build_steps(partition, commit, folder)
        order = replace(order, builds=bool(build))
        slot.remember(partition.config, order.as_text())
        self.reporter.working("building and running" if build else "running")
        finished = job.run(build + [suite.run_step(partition, commit, folder)] * suite.stated.repeats, is_last=True)
        if len(finished) > len(build):
            kept.note_use()
        return Storing(suite, order, self.reporter).store(job.name, finished)


def measurement_of(suite: Suite, partition: Partition, commit: str) -> Materialized | None:
    """Returns the commit's latest run with today's commands, also if it failed, unless the host was at fault."""
    wanted = build_inputs(suite, partition, commit)
    for built in suite.lab.state().measurements_of(wanted.asset):
        is_alike = (built.partition, built.settings, built.libraries) == (partition, wanted.settings, wanted.libraries)
        if is_alike and built.failed_in != JOB:
            return built
    return None
