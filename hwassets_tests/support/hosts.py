"""Debian's real sshd and Slurm. sshd listens on loopback and cannot see the labs; Slurm has a network of its own."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from hwassets_tests.support.server import free_port, wait_for

_SLURM = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
SlurmdParameters=config_overrides
SelectType=select/linear
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MessageTimeout=2
KillWait=2
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=1 State=UNKNOWN
PartitionName=gpu Nodes=node Default=YES PriorityTier=1
PartitionName=urgent Nodes=node PriorityTier=2
"""


def _require(*programs):
    if missing := [name for name in programs if not shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")]:
        pytest.skip(f"{missing[0]} is not installed")
    if os.geteuid() or subprocess.run(["unshare", "-n", "-m", "true"]).returncode:
        pytest.skip("only root can give a server namespaces of its own")


class Sshd:
    def __init__(self, folder, hidden):
        self.folder, self._hidden, self._port, self._process = folder, hidden, free_port(), None
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "sshd").write_text(
            f"ListenAddress 127.0.0.1:{self._port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
            f"StrictModes no\nPasswordAuthentication no\nPidFile none\nKexAlgorithms curve25519-sha256\n"
            f"SetEnv HWASSETS_HOST_LOCK={folder}/lock HOME={folder} OMP_NUM_THREADS=1\n"
        )
        (folder / "ssh").write_text(
            f"Host rig7\nHostName 127.0.0.1\nPort {self._port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\n"
            f"IdentitiesOnly yes\nUserKnownHostsFile {folder}/known\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n"
        )

    def device(self, more=""):
        return f'[devices.rig]\nssh = ["-F", "{self.folder}/ssh", "rig7"]\nfolder = "{self.folder}/wörk s"\n{more}\n'

    def start(self):
        hide = f"mount -t tmpfs none {shlex.quote(str(self._hidden))} && hostname rig7"
        serve = f"mount -t tmpfs none /run && mkdir /run/sshd && exec /usr/sbin/sshd -D -e -f {self.folder}/sshd"
        command = ["unshare", "-m", "-u", "sh", "-c", f"{hide} && {serve}"]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self._port)) == 0

        wait_for(is_listening)

    def stop(self):
        """Also cuts the connections that it has, but ends no job."""
        with suppress(psutil.NoSuchProcess):
            for process in (*psutil.Process(self._process.pid).children(), self._process):
                process.kill()
        self._process.wait()


@contextmanager
def sshd(hidden):
    _require("sshd", "ssh")
    with tempfile.TemporaryDirectory(prefix="rig7-", dir="/var/tmp") as folder:
        server = Sshd(Path(folder), hidden)
        server.start()
        try:
            yield server
        finally:
            server.stop()


class Slurm:
    def __init__(self, folder, first_process):
        self.folder, self._enter = folder, ["nsenter", "-t", str(first_process), "-n", "-p", "-m", "--"]
        self.bin = folder / "bin"
        """Slurm's own commands, each of which first enters the cluster's network."""
        self.bin.mkdir()
        for name in ("sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            inside = ["nsenter", "-t", str(first_process), "-n", "--", shutil.which(name)]
            script = f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shlex.join(inside)} "$@"\n'
            (self.bin / name).write_text(script)
            (self.bin / name).chmod(0o755)

    def inside(self, *command):
        environment = os.environ | {"SLURM_CONF": f"{self.folder}/slurm.conf"}
        subprocess.run([*self._enter, *map(str, command)], env=environment, check=True, stdout=subprocess.DEVNULL)

    def ask(self, program, *arguments):
        return subprocess.run([self.bin / program, *arguments], capture_output=True, text=True).stdout.strip()

    def jobs(self):
        """Returns each job's id and state, the latest last."""
        lines = self.ask("squeue", "-h", "--states=all", "--sort=i", "--format=%i %T").splitlines()
        return [tuple(line.split()) for line in lines]

    def start_controller(self, *options):
        self.inside("/usr/sbin/slurmctld", *options)
        wait_for(lambda: self.ask("sinfo", "-h", "-p", "gpu", "--format=%T") in ("idle", "allocated"))

    def saved_jobs(self):
        """Returns the controller's file of jobs, once that holds the latest job as it is now."""
        mark, file = os.urandom(8).hex(), self.folder / "state/job_state"
        self.ask("scontrol", "update", f"JobId={self.jobs()[-1][0]}", f"Comment={mark}")

        def with_the_mark():
            with suppress(FileNotFoundError):
                saved = file.read_bytes()
                return saved if mark.encode() in saved else None

        return wait_for(with_the_mark)

    def kill_controller(self, saved_jobs):
        self.inside("sh", "-c", f"kill -s KILL $(cat {self.folder}/slurmctld.pid)")
        (self.folder / "state/job_state").write_bytes(saved_jobs)


@contextmanager
def slurm():
    _require("slurmctld", "slurmd", "munged", "sbatch", "ip")
    # Slurm's name look-up fails while 127.0.0.1 is the only address.
    first = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo && while :; do sleep 1; done"
    apart = ["unshare", "-n", "-p", "-f", "--kill-child", "--mount-proc", "sh", "-c", first]
    with tempfile.TemporaryDirectory() as name, subprocess.Popen(apart, stdout=subprocess.PIPE) as namespaces:
        try:
            namespaces.stdout.readline()
            folder, [first_process] = Path(name), psutil.Process(namespaces.pid).children()
            (folder / "slurm.conf").write_text(_SLURM.format(folder=folder, host=socket.gethostname().split(".")[0]))
            (folder / "munge.key").write_bytes(os.urandom(128))
            cluster = Slurm(folder, first_process.pid)
            files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed"))
            cluster.inside("/usr/sbin/munged", "--force", f"--socket={folder}/munge.socket", *files)
            cluster.inside("/usr/sbin/slurmd", "-N", "node")
            cluster.start_controller("-c")
            yield cluster
        finally:
            namespaces.send_signal(signal.SIGKILL)
