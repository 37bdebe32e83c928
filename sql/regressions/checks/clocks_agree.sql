-- No result is hidden behind an earlier one whose clock ran ahead. Only the latest result of a series is judged.
--
-- asset: series_verdicts
-- severity: error
-- each: {hidden} on {device} is not judged, since {ahead} came before it and is dated later, at {dated} UTC
-- advice: One of their clocks was wrong. Give the true time with `hwassets relabel ID --measured-at T`, or `forget` it.
-- judges: FROM series_verdicts
WITH arrivals AS (
    SELECT source_id AS source, arrived_by FROM sources
    UNION ALL
    SELECT materialization_id, arrived_by FROM materializations
),
points AS NOT MATERIALIZED (
    SELECT * FROM publishing.series_points JOIN arrivals USING (source)
),
dated_ahead AS (
    FROM points AS p
    WHERE "at" > arrived_by
        AND NOT EXISTS (FROM publishing.series_points AS later WHERE later.series_key = p.series_key AND later."at" > p."at")
)
SELECT
    ahead.device, max_by(hidden.source, hidden.arrived_by) AS hidden, ahead.source AS ahead,
    date_trunc('second', max(ahead."at")) AS dated, count(DISTINCT series_key) AS n_series
FROM dated_ahead AS ahead
JOIN points AS hidden USING (series_key)
WHERE hidden.arrived_by > ahead.arrived_by AND greatest(hidden.arrived_by, hidden."at") < ahead."at"
    -- An old result that is loaded late belongs before it.
    AND hidden."at" > ahead.arrived_by - INTERVAL 1 DAY
    AND NOT EXISTS (
        FROM series_verdicts AS v
        WHERE v.status = 'ignored' AND (v.device, v.config, v.subject, v.metric) = (ahead.device, ahead.config, ahead.subject, ahead.metric)
    )
GROUP BY ahead.device, ahead.source
ORDER BY ahead.device, ahead.source
