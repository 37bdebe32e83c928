-- One row per device, config and variant: least-squares fits of its latest run times against event size.
--
-- ms_per_element: The slope of the straight line. [ms]
-- intercept_ms: That line at size 0. [ms]
-- r2: The share of variance that the line explains.
-- exponent: The slope of ln time on ln size: 1 is linear, 2 is quadratic.
-- n_events: The events in the fit.
-- min_size: The smallest of them.
-- max_size: The largest; the fit says nothing beyond it.
-- smallest_oom_size: The smallest event that ran out of memory.
SELECT
    device, config, variant, runs_on,
    regr_slope(runtime_ms, size) AS ms_per_element,
    regr_intercept(runtime_ms, size) AS intercept_ms,
    regr_r2(runtime_ms, size) AS r2,
    regr_slope(ln(runtime_ms), ln(nullif(size, 0))) AS exponent,
    count(runtime_ms) AS n_events,
    min(size) FILTER (WHERE status = 'ok') AS min_size,
    max(size) FILTER (WHERE status = 'ok') AS max_size,
    min(size) FILTER (WHERE status = 'oom') AS smallest_oom_size,
    p.passed, p.origin, p.source_id, p.materialization_id, out_of_date
FROM (SELECT *, coalesce(runs_on, '') AS place FROM onnx_latest)
JOIN (SELECT device, config, variant, coalesce(runs_on, '') AS place, passed, origin, source_id, materialization_id FROM onnx_parity) AS p
    USING (device, config, variant, place)
GROUP BY ALL
HAVING min_size < max_size
