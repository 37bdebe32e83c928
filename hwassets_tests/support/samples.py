"""Where the third-party files lie that tests marked `samples` read."""

from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "samples"
