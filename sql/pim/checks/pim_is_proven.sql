-- No PIM artifact is invalid, or beyond what the verifier can decide.
--
-- asset: pim_latest
-- severity: warning
-- each: {config} on {device} is {verdict}: {finding}
-- advice: `hwassets pim verify` prints every finding.
-- judges: FROM pim_latest
SELECT device, config, verdict, finding
FROM pim_latest
WHERE verdict IN ('invalid', 'unproven')
ORDER BY ALL
