-- The latest commit in `base_runs` that has a result of a series in `candidates`.
SELECT max_by("commit", place)
FROM base_runs
SEMI JOIN (FROM temp.series_points SEMI JOIN candidates USING (series_key)) USING (device, moment_key)
