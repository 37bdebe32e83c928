-- Hides the moves that come after each series' last point, and keeps apart the steps for the worse right after it.
CREATE TEMP TABLE cuts AS SELECT series_key, max("at") AS cut FROM temp.series_points GROUP BY series_key;

CREATE TEMP TABLE next_steps AS
SELECT domain, device, config, subject, metric, origin, level_before, level_after, 'infinity'::TIMESTAMP AS until
FROM series_moves
JOIN cuts USING (series_key)
WHERE kind = 'step' AND last_good_at = cut AND level_after > level_before;

CREATE TEMP TABLE series_moves AS SELECT m.* FROM series_moves AS m JOIN cuts USING (series_key) WHERE first_at <= cut;
