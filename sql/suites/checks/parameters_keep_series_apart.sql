-- No two configs of a suite give the same series. Only benchmark_results takes the suite's config for its own.
--
-- asset: suite_latest
-- severity: error
-- each: {subject} on {device} comes from {suite_configs}, which are judged as one series
-- advice: Let the benchmark write the parameter into the results' name, or give each value a device of its own.
--   Then `hwassets forget` the mixed runs.
-- judges: FROM suite_latest WHERE failure IS NULL
SELECT m.device, m.config, subject, metric, string_agg(DISTINCT s.config, ' and ' ORDER BY s.config) AS suite_configs
FROM measurements AS m
JOIN suite_latest AS s ON s.run = m.run_id
WHERE domain <> 'results' AND is_watched
GROUP BY m.device, m.config, subject, metric, origin, suite
HAVING count(DISTINCT s.config) > 1
ORDER BY ALL
