-- One row per finding for the worse among some members, with what it can be known by when its start has moved.
-- What starts after its device's latest run of today is another finding.
SELECT
    derived_id, device, concat_ws('|', domain, metric, origin, bool_and(worse_by IS NULL)),
    max_by((config, subject), (coalesce(worse_by, 0), config, subject), 5),
    coalesce(min(last_good_at), latest_at), latest_at
FROM ($members)
JOIN (SELECT domain, device, max(measured_at) AS latest_at FROM regression_runs GROUP BY ALL) USING (domain, device)
GROUP BY derived_id, domain, device, metric, origin, latest_at
ORDER BY derived_id
