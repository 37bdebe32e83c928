-- No PIM artifact deadlocks.
--
-- asset: pim_latest
-- severity: error
-- judges: FROM pim_latest WHERE deadlock_free
SELECT device, config, finding
FROM pim_latest
WHERE NOT deadlock_free
ORDER BY ALL
