-- No PIM artifact has a race.
--
-- asset: pim_latest
-- severity: error
-- each: {config} on {device}: {finding}
-- advice: Do not run this artifact. `hwassets pim verify` prints every finding.
-- judges: FROM pim_latest WHERE race_free
SELECT device, config, finding
FROM pim_latest
WHERE NOT race_free
ORDER BY ALL
