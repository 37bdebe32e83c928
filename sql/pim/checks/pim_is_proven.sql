-- No PIM artifact is invalid, or beyond what the verifier can decide.
--
-- asset: pim_latest
-- severity: warning
-- judges: FROM pim_latest
SELECT device, config, verdict, finding
FROM pim_latest
WHERE verdict IN ('invalid', 'unproven')
ORDER BY ALL
