"""Jets of the predicted particles: what a physicist would look at to trust a faster variant."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_RADIUS = 0.4
_LOWEST_PT = 3.0


def jet_pts(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> list[float]:
    """The transverse momenta of one event's jets."""
    momentum = outputs["momentum"][0].astype(np.float64)
    features = inputs["Xfeat_normed"][0, : len(momentum)]
    with np.errstate(all="ignore"):
        pt, phi = np.exp(momentum[:, 0]) * features[:, 1], np.arctan2(momentum[:, 2], momentum[:, 3])
        px, py, pz = pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(momentum[:, 1])
        energy = np.maximum(np.exp(momentum[:, 4]) * features[:, 5], pt * np.cosh(momentum[:, 1]))
        particles = np.stack([px, py, pz, energy], 1)
        kept = (outputs["bid"][0].argmax(1) == 1) & (pt > 0) & np.isfinite(particles).all(1) & (energy > np.abs(pz))
    return [jet for jet in anti_kt(particles[kept]) if jet > _LOWEST_PT]


def anti_kt(particles: Any) -> list[float]:
    """The jets' pt, from rows of px, py, pz and energy. Each particle keeps its nearest neighbour in angle."""
    four, jets = particles.copy(), []
    weight, rapidity, phi = _coordinates(four)
    alive = np.ones(len(four), np.bool_)
    nearest, gap = np.zeros(len(four), np.int64), np.zeros(len(four))

    def look(index: int) -> Any:
        gaps = (
            (rapidity - rapidity[index]) ** 2 + ((phi - phi[index] + np.pi) % (2 * np.pi) - np.pi) ** 2
        ) / _RADIUS**2
        gaps[~alive], gaps[index] = np.inf, np.inf
        nearest[index], gap[index] = gaps.argmin(), gaps.min()
        return gaps

    for index in range(len(four)):
        look(index)
    while alive.any():
        first = int(np.where(alive, weight * np.minimum(gap, 1), np.inf).argmin())  # a gap of 1 is the beam's
        gone = int(nearest[first]) if gap[first] < 1 else first
        alive[gone] = False
        if gone == first:
            jets.append(float(weight[first] ** -0.5))
        else:
            four[first] += four[gone]
            weight[first], rapidity[first], phi[first] = _coordinates(four[first])
            gaps = look(first)
            closer = gaps < gap
            nearest[closer], gap[closer] = first, gaps[closer]
        for index in np.flatnonzero(alive & ((nearest == gone) | (nearest == first))).tolist():
            look(index)
    return jets


def _coordinates(four: Any) -> tuple[Any, Any, Any]:
    px, py, pz, energy = four.T
    return 1 / (px**2 + py**2), np.arctanh(pz / energy), np.arctan2(py, px)
