-- Each suite's run of its newest commit on main gave results.
--
-- asset: suite_latest
-- severity: error
-- each: {config} on {device} failed in its {failed_in}: {failure}
-- advice: `hwassets sql suite_failures` has the end of its output. Mend it, and `hwassets run SUITE --force`. If it is
--   gone for good, `hwassets forget` the ids of its failures.
-- judges: FROM suite_latest
SELECT device, config, "commit", failed_in, failure, materialization_id
FROM suite_latest
WHERE failure IS NOT NULL
ORDER BY device, config
