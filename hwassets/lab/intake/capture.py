"""Makes a source of this host's own hardware profile."""

from hwassets.base.errors import HwassetsError
from hwassets.base.files import write_whole
from hwassets.base.keys import slug
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.lab import Lab


def local_devices(lab: Lab) -> list[str]:
    """Returns the devices whose profile the settings ask to capture on this host."""
    profiles = lab.catalog.device_profiles
    return profiles.local_devices(lab.settings()) if profiles else []


def capture_profile(lab: Lab, device: str) -> Candidate:
    if (profiles := lab.catalog.device_profiles) is None:
        raise HwassetsError("no domain can capture one")
    path = lab.paths.cache / profiles.capture_folder / f"{slug(device)}.txt"
    write_whole(path, profiles.capture(lab.settings()))
    return Candidate(path, lab.paths.name_of(path), device)
