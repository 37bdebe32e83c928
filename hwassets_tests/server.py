"""Runs `hwassets up`, or another Dagster server, on a free loopback port."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

import psutil
from playwright.sync_api import expect


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true"
        time.sleep(0.5)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def graphql(url, query):
    request = urllib.request.Request(
        f"{url}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as answer:
            return json.load(answer)["data"]
    except OSError:
        return None


@contextmanager
def serving(*arguments, **options):
    """Yields the URL. Ends with Ctrl-C, which must leave no process."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    process = subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments), "--port", str(port)],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
        **options,
    )
    try:
        wait_for(lambda: process.poll() is not None or (graphql(url, "{ assetNodes { id } }") or {}).get("assetNodes"))
        assert process.poll() is None
        yield url
    finally:
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(signal.SIGINT)
        _, left = psutil.wait_procs(family, timeout=60)
        left = [member for member in left if member.status() != psutil.STATUS_ZOMBIE]
        for member in left:
            member.kill()
    assert left == []


def wait_for_runs(url, count=1):
    """Waits until there are this many runs, and all have succeeded. The sensor may add one that only publishes."""

    def have_succeeded():
        runs = graphql(url, "{ runsOrError { ... on Runs { results { status } } } }")["runsOrError"]["results"]
        return len(runs) >= count and all(run["status"] == "SUCCESS" for run in runs)

    wait_for(have_succeeded)


def materialize_all(page, url, asset):
    page.goto(f"{url}/assets/{asset}")
    page.get_by_role("button", name=re.compile("Materialize")).first.click()
    launch = page.get_by_role("button", name=re.compile("^Launch"))

    def choose_all():  # the dialog opens before it knows the partitions
        for button in page.get_by_role("dialog").get_by_role("button", name="All", exact=True).all():
            button.click()
        return launch.is_enabled()

    wait_for(choose_all)
    launch.click()
    expect(page.get_by_text(re.compile("(Launched|Created) (run|backfill)")).first).to_be_visible()
