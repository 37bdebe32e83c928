"""The guard as plain ASGI, around an app that answers 200 or accepts the WebSocket."""

import asyncio
from http.cookies import SimpleCookie
from urllib.parse import unquote

import pytest
from starlette.responses import PlainTextResponse

from hwassets.defs.ui.address import Address
from hwassets.defs.ui.guard import Guard, cookie_name
from hwassets.lab.folder.paths import LabPaths

TOKEN = "0123456789abcdef" * 3
COOKIE, HEADER = f"other=1; lab={TOKEN}", f"Bearer {TOKEN}"
LOCAL, TEAM = Address("127.0.0.1", 3000), Address("0.0.0.0", 3000, ("perf.example.org",))


async def app(scope, receive, send):
    if scope["type"] == "websocket":
        await send({"type": "websocket.accept"})
    else:
        await PlainTextResponse("results")(scope, receive, send)


def ask(target="/", method="GET", address=LOCAL, host="127.0.0.1:3000", **headers):
    """Returns the status, the headers and the text. The method WS opens a WebSocket."""
    path, _, query = target.partition("?")
    pairs = [(name.encode(), value.encode()) for name, value in (headers | {"host": host}).items() if value is not None]
    scope = {"path": unquote(path), "query_string": query.encode(), "headers": pairs}
    scope |= {"type": "websocket"} if method == "WS" else {"type": "http", "method": method}
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(Guard(app, address, TOKEN, "lab")(scope, None, send))
    if method == "WS":
        return {"websocket.accept": 200, "websocket.close": 403}[sent[0]["type"]], {}, ""
    return (
        sent[0]["status"],
        {name.decode(): value.decode() for name, value in sent[0]["headers"]},
        sent[1]["body"].decode(),
    )


def status(*arguments, **options):
    return ask(*arguments, **options)[0]


@pytest.fixture(autouse=True)
def _machine(monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "Bench7")
    monkeypatch.setattr("socket.getfqdn", lambda: "bench7.example.org")


@pytest.mark.parametrize(("method", "refusal"), [("GET", 401), ("POST", 401), ("WS", 403)])
def test_only_the_token_in_the_cookie_or_the_header_gets_in(method, refusal):
    for right in ({"cookie": COOKIE}, {"authorization": HEADER}, {"authorization": f"token {TOKEN}"}):
        assert status("/graphql", method, **right) == 200
    assert status("/graphql", method) == status("/graphql", method, cookie=f"another-lab={TOKEN}") == refusal
    for wrong in ("", TOKEN[:-1], TOKEN + "0", "é"):
        assert status(f"/?token={wrong}", method, cookie=f"lab={wrong}", authorization=f"Bearer {wrong}") == refusal


def test_a_person_with_no_token_is_told_where_the_link_is():
    _, _, text = ask("/runs")
    assert ("link that `hwassets up` printed" in text, ".ui-token" in text, TOKEN in text) == (True, True, False)


@pytest.mark.parametrize(
    ("link", "page"),
    [
        (f"/?token={TOKEN}", "/"),
        (
            f"/assets/a%20b?view=partitions&token={TOKEN}&partition=x%7Cy",
            "/assets/a%20b?view=partitions&partition=x%7Cy",
        ),
        (f"//example.org/?token={TOKEN}", "/example.org/"),
        (f"/\\example.org/?token={TOKEN}", "/%5Cexample.org/"),
    ],
)
def test_the_link_moves_its_token_into_a_cookie_and_leads_to_its_own_page(link, page):
    code, headers, _ = ask(link)
    cookie = SimpleCookie(headers["set-cookie"])["lab"]
    assert (code, headers["location"]) == (303, page)
    assert (cookie.value, cookie["httponly"], cookie["samesite"]) == (TOKEN, True, "lax")


def test_an_old_link_still_works_in_a_browser_that_has_the_cookie():
    assert ask("/runs?token=old", cookie=COOKIE)[1]["location"] == "/runs"


@pytest.mark.parametrize(
    ("host", "local", "team"),
    [
        ("localhost:8888", 200, 200),  # a tunnel
        ("[::1]:8888", 200, 200),
        ("127.0.0.1", 200, 200),
        ("192.0.2.7:3000", 403, 200),
        ("[2001:db8::7]:3000", 403, 200),
        ("bench7:3000", 403, 200),
        ("BENCH7.example.org.:3000", 403, 200),
        ("perf.example.org", 403, 200),
        ("example.org:3000", 403, 403),
        ("localhost.example.org:3000", 403, 403),
        ("127.0.0.1.example.org", 403, 403),
        ("localhost:3000@example.org", 403, 403),
        (None, 403, 403),
    ],
)
def test_the_server_answers_only_to_its_own_names(host, local, team):
    for method in ("GET", "WS"):
        same_page = {"host": host, "origin": f"http://{host}", "cookie": COOKIE}
        assert [status("/", method, address, **same_page) for address in (LOCAL, TEAM)] == [local, team]


@pytest.mark.parametrize(
    "origin", ["http://example.org", "http://127.0.0.1:3001", "http://127.0.0.1:30000", "null", ""]
)
def test_another_sites_page_is_refused_though_the_browser_adds_the_cookie(origin):
    assert [status("/graphql", method, origin=origin, cookie=COOKIE) for method in ("POST", "WS")] == [403, 403]


@pytest.mark.parametrize("path", ["/graphql", "/graphql%0A"])  # Starlette routes both alike
def test_an_image_on_another_page_cannot_run_a_query(path):
    assert status(f"{path}?query=mutation", cookie=COOKIE) == 403
    assert status(f"{path}?query=mutation", authorization=HEADER) == 200
    assert status(f"{path}?op=Runs", "POST", cookie=COOKIE, origin="http://127.0.0.1:3000") == 200


def test_another_page_cannot_frame_the_ui():
    assert ask(cookie=COOKIE)[1]["x-frame-options"] == "SAMEORIGIN"


def test_each_lab_of_each_host_has_a_cookie_of_its_own(monkeypatch):
    names = {cookie_name(LabPaths(root)) for root in ("/a/lab", "/b/lab", "/a/lab")}
    monkeypatch.setattr("socket.gethostname", lambda: "bench8")
    assert len(names | {cookie_name(LabPaths("/a/lab"))}) == 3


def test_the_link_names_a_host_that_a_browser_can_open():
    urls = [Address(host, 80).url for host in ("127.0.0.1", "::1", "0.0.0.0", "::")]
    assert urls == ["http://127.0.0.1:80", "http://[::1]:80", "http://Bench7:80", "http://Bench7:80"]
