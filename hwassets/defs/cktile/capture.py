"""Makes a source of this host's rocminfo output."""

from hwassets.base.files import write_whole
from hwassets.base.keys import slug
from hwassets.cktile.capture import run_rocminfo
from hwassets.lab.inbox import Candidate
from hwassets.lab.lab import Lab


def capture_profile(lab: Lab, device: str) -> Candidate:
    path = lab.paths.cache / "rocminfo" / f"{slug(device)}.txt"
    write_whole(path, run_rocminfo(lab.settings().tools.rocminfo))
    return Candidate(path, lab.paths.name_of(path), device)
