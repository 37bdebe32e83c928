"""Upstream's validation summaries."""

import json


def summary(device="cuda", **scenarios):
    """Each variant is a list of size, seconds and error."""
    entries = {
        variant: [
            {"event_idx": index, "size": size, "runtime": seconds, "oom": seconds is None}
            | ({} if mae is None else {"mae": mae})
            for index, (size, seconds, mae) in enumerate(events)
        ]
        for variant, events in scenarios.items()
    }
    system = {"cpu": "Some CPU", "gpu": "Some GPU", "device": device}
    return json.dumps({"num_processed_events": 2, "train_loss": [3, 2.5], "system": system, "scenarios": entries})
