"""The middleware that lets only the lab's users reach Dagster's web app."""

import secrets
from urllib.parse import quote, urlencode

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from hwassets.base.keys import fingerprint
from hwassets.defs.ui.address import Address
from hwassets.lab.folder.paths import UI_TOKEN_FILE, LabPaths
from hwassets.lab.storage.provenance import host_name

_COOKIE_SECONDS = 30 * 24 * 3600
_NO_TOKEN = f"""This lab needs its token.

Open the link that `hwassets up` printed when it started. It ends in ?token=...
The token is also in the file {UI_TOKEN_FILE} in the lab's folder: add ?token=TOKEN to this address.
A script sends it in the header `Authorization: Bearer TOKEN`.
"""
_FOREIGN_HOST = """This server does not answer to that name.

Open the link that `hwassets up` printed when it started, or start it with --allow-host NAME.
"""
_FOREIGN_ORIGIN = "This server takes no requests from another site's pages.\n"
_QUERY_IN_ADDRESS = "A browser must send a GraphQL query by POST.\n"


def cookie_name(paths: LabPaths) -> str:
    """A browser has one set of cookies for all of a host's ports, and tunnels bring other hosts' labs there too."""
    return f"hwassets-{fingerprint(host_name(), paths.root)}"


class Guard:
    """Checks Host, then Origin, then the token, for requests and WebSockets alike."""

    def __init__(self, app: ASGIApp, address: Address, token: str, cookie: str) -> None:
        self._app, self._address, self._token, self._cookie = app, address, token, cookie

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._own_answer(HTTPConnection(scope))
        if answer is None:
            await self._app(scope, receive, _forbidding_frames(send))
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)  # before the handshake, the client sees a 403
        else:
            await answer(scope, receive, send)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """Returns a refusal or a redirect, or None if the request is for Dagster to answer."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._address.answers_to(host):
            return PlainTextResponse(_FOREIGN_HOST, 403)
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            return PlainTextResponse(_FOREIGN_ORIGIN, 403)
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() in ("bearer", "token") and self._is_token(credentials.strip()):
            return None
        is_get, has_cookie = request.scope.get("method") == "GET", self._is_token(request.cookies.get(self._cookie))
        in_link = request.query_params.get("token") if is_get else None
        if in_link is not None and (has_cookie or self._is_token(in_link)):
            return self._sign_in(request)
        if not has_cookie:
            return PlainTextResponse(_NO_TOKEN, 401, {"WWW-Authenticate": "Bearer"})
        # Dagster runs even a mutation from a GET. An image on another port's page sends the cookie, and no Origin.
        if origin is None and request.scope["path"].startswith("/graphql") and request.query_params:
            return PlainTextResponse(_QUERY_IN_ADDRESS, 403)
        return None

    def _is_token(self, text: str | None) -> bool:
        return secrets.compare_digest((text or "").encode(), self._token.encode())

    def _sign_in(self, request: HTTPConnection) -> Response:
        """Moves the token from the address bar into a cookie."""
        path = quote("/" + request.scope["path"].lstrip("/"))  # //x would name another host
        query = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
        response = RedirectResponse(f"{path}?{query}" if query else path, 303, {"Cache-Control": "no-store"})
        # With "strict", a link to a run that is clicked in a chat would arrive without the cookie.
        response.set_cookie(self._cookie, self._token, _COOKIE_SECONDS, httponly=True, samesite="lax")
        return response


def _forbidding_frames(send: Send) -> Send:
    """A page on another port would get the signed-in UI in a frame, and could steer clicks onto it."""

    async def send_with_header(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), (b"x-frame-options", b"SAMEORIGIN")]
        await send(message)

    return send_with_header
