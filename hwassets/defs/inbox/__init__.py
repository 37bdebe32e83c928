"""The asset `sources`, which ingests, and the sensor that launches it."""
