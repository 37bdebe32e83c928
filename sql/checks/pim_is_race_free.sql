-- No PIM artifact has a race.
--
-- asset: pim_latest
-- severity: error
SELECT device, config, finding
FROM pim_latest
WHERE NOT race_free
ORDER BY ALL
