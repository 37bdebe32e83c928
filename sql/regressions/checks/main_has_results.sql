-- No device has results only from other branches than the main ones. Nothing of it would be judged or ranked.
--
-- asset: series_verdicts
-- severity: warning
-- each: {device} has results only of the branches {has_only_the_branches}
-- advice: If one is your main branch, name it in regressions.main_branches in hwassets.toml.
-- judges: FROM other_branches
SELECT device, string_agg(DISTINCT branch, ', ' ORDER BY branch) AS has_only_the_branches
FROM other_branches
ANTI JOIN series_verdicts USING (device)
GROUP BY device
ORDER BY device
