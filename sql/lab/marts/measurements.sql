-- One row per figure of any domain. A series is one device, config, subject, metric and origin over time.
--
-- domain: The domain that the figure belongs to.
-- subject: What was measured, with whatever makes its figures incomparable with others.
-- metric: The column that the figure has in its own table.
-- value: NULL if the measurement failed.
-- unit: The value's unit.
-- better: lower or higher.
-- failure: Why it failed.
-- rounding: The most that rounding in the file can have moved the value. [fraction]
-- is_watched: Whether `regressions` judges it: one time and one energy for each subject.
-- scope: What a run must have touched for the subject's absence to count: by default the subject itself.
-- caveat: Why a valid figure needs care, where its domain passes that on.
-- quantity: If set, it tells series apart in place of the metric and unit. Then tokens/s and s/token are one series.
-- version: Of the benchmark's own code. Each version is a series of its own.

-- Each domain's measurements.sql is a part of it. warehouse/measurements.py puts their union in this table's place.
SELECT
    domain, device, config, subject, metric, value, unit, better, origin, measured_at, run_id, labels,
    source_id, source_line, materialization_id, failure, rounding, is_watched, scope, out_of_date, caveat, quantity, version
FROM measurement_parts
WHERE value IS NOT NULL OR (is_watched AND failure IS NOT NULL)
