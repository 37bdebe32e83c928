-- No device that reported regularly has been without a result on main for over three times its usual pause.
--
-- asset: series_verdicts
-- severity: warning
-- each: {device} has had no result on main since {since}, and used to have one every {usual_days} days or sooner
-- advice: Look at what runs its benchmarks. If it is retired, give it a [[regressions.rule]] with ignore = true.
-- judges: FROM series_verdicts WHERE n_history >= 5 AND origin <> 'synthetic'
WITH days AS (
    SELECT device, day, day - lag(day) OVER (PARTITION BY device ORDER BY day) AS pause
    FROM (SELECT DISTINCT device, "at"::DATE AS day FROM publishing.series_points WHERE origin <> 'synthetic')
    QUALIFY row_number() OVER (PARTITION BY device ORDER BY day DESC) <= 20
)
SELECT device, max(day) AS since, quantile_disc(pause, 0.9) AS usual_days
FROM days
SEMI JOIN (FROM series_verdicts WHERE status <> 'ignored') USING (device)
GROUP BY device
HAVING count(pause) >= 5 AND make_timestamp(epoch_us(now()))::DATE - since > 3 * usual_days
ORDER BY device
