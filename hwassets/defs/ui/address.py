"""Where the UI listens, and the names by which a browser may call it."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from functools import cached_property

_HOST_HEADER = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d+)?", re.ASCII)


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    aliases: tuple[str, ...] = ()
    """Names of this machine that it does not know itself."""

    @property
    def is_loopback(self) -> bool:
        ip = _ip(self.host)
        return ip.is_loopback if ip else self.host == "localhost"

    @property
    def url(self) -> str:
        ip = _ip(self.host)
        host = socket.gethostname() if ip and ip.is_unspecified else self.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def answers_to(self, host_header: str) -> bool:
        """Whether a request is meant for this server, and not for a site that has pointed its own name here.

        The port is ignored, since a tunnel changes it. No site can pose as an IP address, so a team may use any.
        """
        name = name_in(host_header)
        ip = _ip(name or "")
        return name in self._names or bool(ip and (ip.is_loopback or not self.is_loopback))

    @cached_property
    def _names(self) -> set[str]:
        names = {"localhost", self.host, *self.aliases}
        if not self.is_loopback:
            short = socket.gethostname().partition(".")[0]
            names |= {short, f"{short}.local", socket.gethostname(), socket.getfqdn()}
        return {name.lower() for name in names}


def name_in(host_header: str) -> str | None:
    """Returns the name or the IP address in `NAME` or `NAME:PORT`, or None if the text is neither."""
    found = _HOST_HEADER.fullmatch(host_header.lower())
    return (found["ipv6"] or found["name"]) if found else None


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
