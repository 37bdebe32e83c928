-- When the known moves of `tracks` ended, as far as that can bear on their search. Each series' last comes last.
SELECT track_key, period, series_key, epoch_us(reached_at) AS ended
FROM series_moves
JOIN tracks USING (track_key)
WHERE ended >= read_from AND period < read_until
ORDER BY ended
