"""Runs `hwassets up`, or another Dagster server, on a free loopback port."""

import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import expect


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true"
        time.sleep(0.5)
    return result


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass(frozen=True)
class Server:
    """In an f-string it is its URL."""

    url: str
    process: subprocess.Popen
    printed: list[str]

    def __str__(self):
        return self.url

    @property
    def link(self):
        """What `hwassets up` prints for a person to open."""
        return next(iter(re.findall(r"http://\S+\?token=\w+", "".join(self.printed))), self.url)

    @property
    def token(self):
        return self.link.partition("?token=")[2]

    def family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]


def graphql(server, query):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {server.token}"}
    request = urllib.request.Request(f"{server}/graphql", json.dumps({"query": query}).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as answer:
            return json.load(answer)["data"]
    except OSError:
        return None


@contextmanager
def serving(program, *arguments, page=None, **options):
    """Yields the Server, with the browser's `page` at its link. Ends with Ctrl-C, which must leave no process."""
    port = free_port()
    process = subprocess.Popen(
        [Path(sys.executable).with_name(program), *map(str, arguments), "--port", str(port)],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    server = Server(f"http://127.0.0.1:{port}", process, [])
    threading.Thread(target=server.printed.extend, args=[process.stdout], daemon=True).start()

    def has_assets():
        assert process.poll() is None
        return (graphql(server, "{ assetNodes { id } }") or {}).get("assetNodes")

    try:
        wait_for(has_assets)
        if page:
            page.goto(server.link)
        yield server
    finally:
        family = server.family() if process.poll() is None else []
        process.send_signal(signal.SIGINT)
        _, left = psutil.wait_procs(family, timeout=60)
        left = [member for member in left if not has_ended(member)]
        for member in left:
            member.kill()
        print("".join(server.printed))
    assert left == []


def wait_for_runs(server, count=1):
    """Waits until there are this many runs, and all have succeeded. The sensor may add one that only publishes."""

    def have_succeeded():
        runs = graphql(server, "{ runsOrError { ... on Runs { results { id status } } } }")["runsOrError"]["results"]
        for run in runs:
            assert run["status"] != "FAILURE", errors_of(server, run["id"])
        return len(runs) >= count and all(run["status"] == "SUCCESS" for run in runs)

    wait_for(have_succeeded)


def statuses_of(server, job):
    runs = f'{{ runsOrError(filter: {{pipelineName: "{job}"}}) {{ ... on Runs {{ results {{ status }} }} }} }}'
    return {run["status"] for run in graphql(server, runs)["runsOrError"]["results"]}


def errors_of(server, run_id):
    fields = "... on EventConnection { events { ... on ErrorEvent { error { message } } } }"
    events = graphql(server, f'{{ logsForRun(runId: "{run_id}") {{ {fields} }} }}')["logsForRun"]["events"]
    return "".join(event["error"]["message"] for event in events if event.get("error"))


def pause_after_a_run(server, schedule):
    """Pauses a schedule that ticks each minute. Just after a run has started, no other tick can be under way."""
    runs = f'{{ runsOrError(filter: {{pipelineName: "{schedule}"}}) {{ ... on Runs {{ count }} }} }}'
    wait_for(lambda: graphql(server, runs)["runsOrError"]["count"])
    states = "{ repositoriesOrError { ... on RepositoryConnection { nodes { schedules { name id } } } } }"
    [repository] = graphql(server, states)["repositoriesOrError"]["nodes"]
    [state] = [one["id"] for one in repository["schedules"] if one["name"] == schedule]
    stopped = graphql(server, f'mutation {{ stopRunningSchedule(id: "{state}") {{ __typename }} }}')
    assert stopped["stopRunningSchedule"]["__typename"] == "ScheduleStateResult"


def materialize_all(page, server, asset):
    page.goto(f"{server}/assets/{asset}")
    page.get_by_role("button", name=re.compile("Materialize")).first.click()
    launch = page.get_by_role("button", name=re.compile("^Launch"))

    def choose_all():  # the dialog opens before it knows the partitions
        for button in page.get_by_role("dialog").get_by_role("button", name="All", exact=True).all():
            button.click()
        return launch.is_enabled()

    wait_for(choose_all)
    launch.click()
    expect(page.get_by_text(re.compile("(Launched|Created) (run|backfill)")).first).to_be_visible()
