"""Made-up events, for a lab with no data set. They are no physics, but their targets can be learnt.

A track's class shows in one feature. Half of the clusters lie behind a track and belong to no particle, which only
that track's presence and a noisy feature reveal. Each element type mismeasures energy in its own way.
"""

from collections.abc import Iterator

import numpy as np

from hwassets.mlpf.architecture import Detector
from hwassets.mlpf.events import SPLITS, Event

_GOLDEN = 0.6180339887


def toy_events(detector: Detector, split: str, count: int, largest: int, seed: int) -> Iterator[Event]:
    """Makes up events. Test events grow to eight times `largest`, and even the first few span that range."""
    for index in range(count):
        rng = np.random.default_rng([seed, SPLITS.index(split), index])
        low, high = max(4, largest // 4), largest * (8 if split == "test" else 1)
        share = (1 - index * _GOLDEN) % 1 or 1.0 if split == "test" else rng.random()
        yield _event(detector, round(low + share * (high - low)), rng)


# The annotation is quoted so that importing this module does not load numpy.random.
def _event(detector: Detector, size: int, rng: "np.random.Generator") -> Event:
    is_track = rng.random(size) < 0.4
    is_track[0] = True
    slot = np.where(is_track, 0, rng.integers(0, len(detector.element_types), size).clip(min=1))
    slot = slot.clip(max=len(detector.element_types) - 1)
    pt, eta, phi = 0.3 + rng.exponential(2, size), rng.uniform(-2, 2, size), rng.uniform(-np.pi, np.pi, size)
    shadow, behind = ~is_track & (rng.random(size) < 0.5), rng.choice(np.flatnonzero(is_track), size)
    eta, phi = (np.where(shadow, angle[behind] + rng.normal(0, 0.01, size), angle) for angle in (eta, phi))

    charged = [index for index, code in enumerate(detector.pdg_codes) if code in (211, 11, 13)]
    neutral = [index for index, code in enumerate(detector.pdg_codes) if code in (130, 22)]
    flavour = rng.choice(3, size, p=[0.7, 0.15, 0.15])
    classes = np.where(is_track, np.take(charged, flavour, mode="wrap"), np.take(neutral, flavour, mode="wrap"))
    classes[shadow] = 0
    response = np.exp(np.where(is_track, 0, 0.1 * slot + 0.1 * eta) + rng.normal(0, 0.03, size))

    features = np.zeros((size, detector.features), np.float32)
    kinds, seen_pt = np.take(detector.element_types, slot), pt / response
    features[:, :6] = np.stack([kinds, seen_pt, eta, np.sin(phi), np.cos(phi), seen_pt * np.cosh(eta)], 1)
    features[:, 6:8] = np.stack([flavour, shadow], 1) + rng.normal(0, 0.3, (size, 2))
    targets = np.stack([classes, is_track, pt, eta, np.sin(phi), np.cos(phi), 1.02 * pt * np.cosh(eta)], 1)
    return features, (targets * (classes != 0)[:, None]).astype(np.float32)
