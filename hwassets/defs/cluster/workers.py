"""Which workers are alive, and which has taken a run. Each says so with a key in Redis."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from urllib.parse import quote, urlsplit

import redis

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import slug

PASSWORD_VARIABLE = "HWASSETS_REDIS_PASSWORD"
_PREFIX = "hwassets:worker:"
_TAKER_PREFIX = "hwassets:taker:"
_RENEW_SECONDS, _EXPIRE_SECONDS = 2, 20
_TAKER_SECONDS = 30 * 24 * 3600  # longer than any run


@dataclass(frozen=True)
class Worker:
    name: str
    device: str

    @property
    def queue(self) -> str:
        return queue_of(slug(self.device))


def queue_of(device_key: str) -> str:
    return f"device-{device_key}"


def with_password(url: str) -> str:
    """Adds the password from the environment to a Redis URL. Never store or print the result."""
    parts, password = urlsplit(url), os.environ.get(PASSWORD_VARIABLE)
    user, _, place = parts.netloc.rpartition("@")
    return parts._replace(netloc=f"{user}:{quote(password, safe='')}@{place}").geturl() if password else url


@contextmanager
def _client(url: str) -> Iterator[redis.Redis]:
    try:
        with redis.Redis.from_url(with_password(url), socket_timeout=10, socket_connect_timeout=10) as client:
            yield client
    except redis.AuthenticationError as error:
        raise HwassetsError(f"Redis at {url} refuses the password in ${PASSWORD_VARIABLE}") from error
    except redis.RedisError as error:
        raise HwassetsError(f"Redis at {url} cannot be used: {error}") from error


def live_workers(url: str) -> list[Worker]:
    with _client(url) as client:
        found = [client.get(key) for key in sorted(client.scan_iter(f"{_PREFIX}*"))]
    return [Worker(**json.loads(text)) for text in found if isinstance(text, bytes)]


def take(url: str, run_id: str, worker: Worker) -> bool:
    """Returns whether the run is this worker's. It belongs for good to the first that asks."""
    with _client(url) as client:
        client.set(_TAKER_PREFIX + run_id, worker.name, nx=True, ex=_TAKER_SECONDS)
    return taker_of(url, run_id) == worker.name


def taker_of(url: str, run_id: str) -> str | None:
    """Returns the name of the run's worker, or None while the run waits for one."""
    with _client(url) as client:
        name = client.get(_TAKER_PREFIX + run_id)
    return name.decode() if isinstance(name, bytes) else None


@contextmanager
def alive(url: str, worker: Worker) -> Iterator[None]:
    stop = threading.Event()

    def renew() -> None:
        with _client(url) as client:
            client.set(_PREFIX + worker.name, json.dumps(asdict(worker)), ex=_EXPIRE_SECONDS)

    def keep() -> None:
        while not stop.wait(_RENEW_SECONDS):
            with suppress(HwassetsError):  # Redis may come back
                renew()

    renew()
    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        with suppress(HwassetsError), _client(url) as client:
            client.delete(_PREFIX + worker.name)
