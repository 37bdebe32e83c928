"""The two ways to start worker.sh so that it outlives hwassets: in the background, and as a job of Slurm."""

from collections.abc import Mapping
from dataclasses import dataclass
from shlex import join, quote

from hwassets.host.jobs import JobFailed
from hwassets.host.jobs.shell import OutOfReach, Shell
from hwassets.host.lock import MEASURED_MARK

SlurmOptions = Mapping[str, str | int | bool]

_SLURM_ENDINGS = {
    "BOOT_FAIL": "was lost: its node did not start",
    "CANCELLED": "was cancelled",
    "COMPLETED": "ended early",
    "DEADLINE": "was out of time: it passed its deadline",
    "FAILED": "was lost: its script failed or was killed",
    "NODE_FAIL": "was lost: its node failed",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was preempted",
    "STARTED_AGAIN": "was lost: Slurm ended it and started it again",
    "TIMEOUT": "was out of time: it reached Slurm's time limit",
}
_LAST_WORDS = {
    "STARTED A SECOND TIME": "STARTED_AGAIN",
    "DUE TO PREEMPTION": "PREEMPTED",
    "DUE TO TIME LIMIT": "TIMEOUT",
    "DUE TO NODE FAILURE": "NODE_FAIL",
    "CANCELLED AT": "CANCELLED",
}
"""What slurmstepd or worker.sh writes to a job's log. squeue soon forgets a job, and many clusters have no sacct."""


@dataclass(frozen=True)
class Standing:
    is_over: bool
    text: str
    """Completes "the job ..."."""


@dataclass(frozen=True)
class Background:
    shell: Shell
    name: str
    folder: str

    def start(self) -> str:
        """Returns what to call the job."""
        worker = join(["setsid", "sh", "worker.sh", MEASURED_MARK, self.name])
        pid = self.shell.ask(f"cd {quote(self.folder)} && {{ {worker} </dev/null >job.log 2>&1 & echo $! | tee pid; }}")
        return f"process {pid.split()[-1]} on {self.shell.ssh[-1]}"

    def standing(self) -> Standing:
        if self.shell.ask(f"if {self._is_alive}; then echo alive; fi").endswith("alive"):
            return Standing(False, "is running")
        return Standing(True, "was lost: it was killed, or its host restarted")

    def cancel(self) -> None:
        self.shell.run(f'if {self._is_alive}; then kill -s TERM -- "-$pid" || true; fi')

    @property
    def _is_alive(self) -> str:
        """After a restart, another process may have its id."""
        return f'pid=$(cat {quote(self.folder)}/pid) && grep -qsF -e {quote(self.name)} "/proc/$pid/cmdline"'


@dataclass(frozen=True)
class Slurm:
    """It knows the job by its name, which unlike its id is chosen before it is submitted, and is never used again."""

    shell: Shell
    name: str
    folder: str
    options: SlurmOptions

    def start(self) -> str:
        stated = [
            f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
            for key, value in self.options.items()
            if value is not False
        ]
        # A job that started again would time its steps a second time, perhaps on another node.
        own = ["--parsable", "--no-requeue", f"--job-name={self._name}", f"--chdir={self.folder}", "--output=job.log"]
        try:
            answer = self.shell.ask(join(["sbatch", *stated, *own, f"{self.folder}/worker.sh", MEASURED_MARK]))
        except JobFailed as error:
            raise JobFailed(f"Slurm did not take the job: {error}") from error
        return f"Slurm job {answer.split()[-1].partition(';')[0]}"

    def standing(self) -> Standing:
        try:
            listed = self.shell.ask(join(["squeue", "-h", "--states=all", f"--name={self._name}", "--format==%T %r"]))
        except OutOfReach:
            raise
        except JobFailed as error:  # jobs go on while the controller is down
            return Standing(False, f"may be running, but Slurm does not answer: {error}")
        state, _, reason = listed.partition("=")[2].partition(" ")
        if state and state not in _SLURM_ENDINGS:
            return Standing(False, f"is waiting in the queue ({reason})" if state == "PENDING" else "is running")
        log = self.shell.ask(f"cat {quote(self.folder)}/job.log || echo no log")
        state = next((ending for words, ending in _LAST_WORDS.items() if words in log), state)
        if state == "FAILED" and log.endswith("no log"):
            return Standing(True, f"could not start; its node must be able to write to {self.folder}")
        return Standing(True, _SLURM_ENDINGS.get(state, "was lost: Slurm no longer knows it"))

    def cancel(self) -> None:
        self.shell.run(join(["scancel", "--quiet", f"--name={self._name}"]))

    @property
    def _name(self) -> str:
        return f"hwassets-{self.name}"
