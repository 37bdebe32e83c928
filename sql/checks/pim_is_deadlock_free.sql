-- No PIM artifact deadlocks.
--
-- asset: pim_latest
-- severity: error
SELECT device, config, finding
FROM pim_latest
WHERE NOT deadlock_free
ORDER BY ALL
