-- Each PIM estimate that pimsim-nn was run on is within 2% of the simulator's figures.
--
-- asset: pim_latest
-- severity: error
-- each: {config} on {device}: {reason}
-- advice: Do not publish this estimate. The table pimsim_runs has what the simulator gave.
-- judges: FROM pimsim_runs WHERE agrees
SELECT device, config, round(100 * largest_difference, 1) AS difference_percent, reason
FROM pimsim_runs
WHERE NOT agrees
ORDER BY ALL
