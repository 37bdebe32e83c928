"""What the benchmark tools really wrote; output/README.md says how."""

from pathlib import Path

OUTPUT = Path(__file__).with_name("output")
