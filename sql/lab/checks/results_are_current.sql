-- No result was built from a file or an asset that has changed since, or read by an older reader.
--
-- asset: model_targets
-- severity: warning
-- each: {result}: {cause}
-- advice: `hwassets materialize` builds all that is out of date.
-- judges: FROM materializations WHERE is_current AND n_rows > 0
SELECT concat(asset, ' [', concat_ws(' / ', device, config), ']') AS result, device, out_of_date || '; materialize it' AS cause
FROM materializations AS built
-- A config that has left the settings is built once more, as empty. What was measured of it cannot be built again.
ANTI JOIN (FROM materializations WHERE is_current AND device IS NULL AND n_rows = 0) AS emptied
    ON emptied.config = built.config AND emptied.materialized_at > built.materialized_at
WHERE is_current AND n_rows > 0 AND out_of_date IS NOT NULL
UNION ALL
SELECT path, device, 'an older release or plugin read it; run `hwassets ingest`'
FROM sources
WHERE has_newer_reader
ORDER BY ALL
