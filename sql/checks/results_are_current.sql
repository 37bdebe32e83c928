-- No partition's results were built from a file or an asset that has changed since. `hwassets materialize` mends it.
--
-- asset: model_targets
-- severity: warning
-- judges: FROM materializations WHERE is_current AND n_rows > 0
SELECT asset, device, config, out_of_date
FROM materializations
WHERE is_current AND n_rows > 0 AND out_of_date IS NOT NULL
ORDER BY ALL
