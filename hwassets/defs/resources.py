"""The lab as a Dagster resource."""

from typing import TypeVar

import dagster as dg
from pydantic import Field, PrivateAttr

from hwassets.lab.lab import Lab
from hwassets.plugins.catalog import Catalog

R = TypeVar("R", bound=dg.ConfigurableResource)  # type: ignore[type-arg]


class LabResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """A lab: its settings, its store and its warehouse."""

    root: str = Field(description="The lab's folder.")
    _opened: Lab | None = PrivateAttr(default=None)

    def open(self, catalog: Catalog | None = None) -> Lab:
        """The steps of one process share the lab, so that its manifest is read once."""
        if self._opened is None:
            self._opened = Lab(self.root, catalog).create()
        return self._opened


def pinned(resource: R) -> R:
    """Returns the resource with values that no run can replace.

    Dagster lets the launchpad override any resource's config. Another folder would be another lab, with its plugins.
    """
    kind, values = type(resource), resource.model_dump()

    def setup_for_execution(self: R, _context: dg.InitResourceContext) -> None:
        if self.model_dump() != values:
            raise dg.Failure(f"A run cannot change the config of the {kind.__name__}.", allow_retries=False)

    members = {"setup_for_execution": setup_for_execution, "__doc__": kind.__doc__, "__module__": kind.__module__}
    fixed: type[R] = type(kind.__name__, (kind,), members)
    return fixed(**values)
