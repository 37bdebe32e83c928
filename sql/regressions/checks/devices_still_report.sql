-- No device that reported regularly has been without a result on main for over three times its usual pause.
--
-- asset: series_verdicts
-- severity: warning
-- each: {device} has had no result on main since {since}, though it used to report {how_often}
-- advice: Look at what runs its benchmarks. If it is retired, give it a [[regressions.rule]] with ignore = true.
-- judges: FROM series_verdicts WHERE n_history >= 5 AND origin <> 'synthetic'
WITH days AS (
    SELECT device, day, day - lag(day) OVER (PARTITION BY device ORDER BY day) AS pause
    FROM (SELECT DISTINCT device, "at"::DATE AS day FROM publishing.series_points WHERE origin <> 'synthetic')
    QUALIFY row_number() OVER (PARTITION BY device ORDER BY day DESC) <= 20
)
SELECT
    device, max(day) AS since,
    CASE quantile_disc(pause, 0.9) WHEN 1 THEN 'daily' ELSE printf('every %d days', quantile_disc(pause, 0.9)) END AS how_often
FROM days
SEMI JOIN (FROM series_verdicts WHERE status <> 'ignored') USING (device)
GROUP BY device
HAVING count(pause) >= 5 AND make_timestamp(epoch_us(now()))::DATE - since > 3 * quantile_disc(pause, 0.9)
ORDER BY device
