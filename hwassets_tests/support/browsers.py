"""Drives the browsers that this machine has, and keeps them off the network."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
_OPTIONS = {
    "chromium": {
        "args": ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    },
    # This channel is any Firefox, and not Playwright's own build of it.
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": {"network.dns.disabled": True}},
}
BROWSERS = tuple(_PROGRAMS)


@contextmanager
def new_page(name, downloads=None):
    program = next(filter(None, map(shutil.which, _PROGRAMS[name])), None)
    if program is None:
        pytest.skip(f"{name} is not installed")
    with sync_playwright() as playwright:
        browser = getattr(playwright, name).launch(executable_path=program, downloads_path=downloads, **_OPTIONS[name])
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.route(
            lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1"), lambda route: route.abort()
        )
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page
        browser.close()
