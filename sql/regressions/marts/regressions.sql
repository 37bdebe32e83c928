-- One row per series whose latest value is worse than its own history, turned invalid, or is missing from its run.
--
-- evidence: The comparison in words.
SELECT
    domain, device, config, subject, metric, origin, status, value, baseline, unit, worse_by, spread, threshold, n_history,
    run_id, measured_at, source, source_line, baseline_source,
    CASE
        WHEN isinf(worse_by) THEN printf('%s is %.4g %s against %.4g in %d earlier runs', metric, value, unit, baseline, n_history)
        WHEN status = 'regressed' THEN printf(
            '%s is %.4g %s against %.4g in %d earlier runs: %.1f%% worse, where %.1f%% counts',
            metric, value, unit, baseline, n_history, 100 * worse_by, 100 * threshold
        )
        WHEN status = 'invalid' THEN concat('it was valid before, and now ', failure)
        ELSE 'it was in earlier runs of its shape, and is not in this one'
    END AS evidence
FROM series_verdicts
WHERE status IN ('regressed', 'invalid', 'missing')
