-- No result was built from a file or an asset that has changed since, or read by an older reader.
--
-- asset: model_targets
-- severity: warning
-- each: {result}: {cause}
-- advice: `hwassets materialize` builds all that is out of date.
-- judges: FROM materializations WHERE is_current AND n_rows > 0
SELECT concat(asset, ' [', concat_ws(' / ', device, config), ']') AS result, device, out_of_date || '; materialize it' AS cause
FROM materializations
-- What was measured of a model that has left the settings stays as it is.
ANTI JOIN (FROM materializations WHERE is_current AND asset IN ('onnx_export', 'onnx_variants') AND n_rows = 0) USING (config)
WHERE is_current AND n_rows > 0 AND out_of_date IS NOT NULL
UNION ALL
SELECT path, device, 'an older release or plugin read it; run `hwassets ingest`'
FROM sources
WHERE has_newer_reader
ORDER BY ALL
