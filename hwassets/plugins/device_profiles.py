"""How a domain tells the lab about hardware, so that `devices` can show it."""

from abc import ABC, abstractmethod
from typing import Any

from hwassets.base.settings import Section
from hwassets.base.tables import Column, Table

Profile = dict[str, Any]


class DeviceProfiles(ABC):
    """A profile is a row that describes a device's hardware. It is read from a file, like any result."""

    table: Table
    columns: tuple[Column, ...]
    """Those of the table's columns that `devices` shows too."""
    product_column: str
    device_settings: type[Section]
    """The keys that it adds to each [devices.NAME] of hwassets.toml."""
    capture_folder: str
    """Where captured profiles are kept, under the lab's cache/."""

    @abstractmethod
    def choose(self, device: str, stated_arch: str | None, profiles: list[Profile]) -> Profile | None:
        """Picks the device's own among the profiles of a host that has several kinds of hardware."""

    @abstractmethod
    def identify(self, device: str, stated_arch: str | None, profile: Profile) -> tuple[str | None, str | None]:
        """Returns the device's architecture and kind, as far as its profile or its name shows them."""

    @abstractmethod
    def local_devices(self, settings: Any) -> list[str]:
        """Returns the devices that the lab's settings say are in this host."""

    @abstractmethod
    def capture(self, settings: Any) -> bytes:
        """Describes this host's hardware, in a form that one of the domain's readers takes."""
