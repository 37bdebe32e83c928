-- Validation runs, ONNX benchmarks and scores, and training losses.
SELECT
    concat(variant, ' size=', size, ' event=', event, ' threads=' || threads, ' on ' || runs_on) AS subject,
    CASE WHEN status <> 'ok' THEN reason END AS failure,
    [('runtime_ms', runtime_ms, 'ms', 'lower', true), ('mae', mae, '', 'lower', false),
     ('peak_memory_mib', peak_memory_mib, 'MiB', 'lower', false)] AS figures,
    device, config, origin, measured_at, run_id, labels, source_id, materialization_id, out_of_date, caveat
FROM onnx_validation
WHERE status <> 'unavailable'
UNION ALL BY NAME
-- The versions of a model share their series. One that is measured after a later one is on a branch of its own.
SELECT
    series AS config,
    concat(
        series, ' ', array_to_string(map_values(inputs), ' '), ' threads=', threads, ' on ' || inputs_file, ' ' || part.meter
    ) AS subject,
    CASE WHEN part.meter IS NULL THEN b.failure END AS failure, part.figures,
    CASE WHEN newer_version IS NULL THEN labels ELSE map_concat(labels, MAP {'branch': 'older-version'}) END AS labels,
    coalesce(caveat, CASE WHEN inputs_file IS NULL THEN 'made-up inputs' END) AS caveat,
    device, origin, measured_at, run_id, materialization_id, out_of_date
FROM (
    SELECT *, coalesce(labels['version_of'] || regexp_extract(name, ':.*'), model, config) AS series FROM onnx_benchmarks
) AS b, unnest([
    {meter: NULL, figures: [
        ('latency_p50_ms', latency_p50_ms, 'ms', 'lower', true), ('latency_p99_ms', latency_p99_ms, 'ms', 'lower', false),
        ('peak_memory_mib', peak_memory_mib, 'MiB', 'lower', false),
        ('throughput_per_s', throughput_per_s, '1/s', 'higher', false)]},
    {meter: concat(meter, ':', meter_domain), figures: [('energy_mj', energy_mj, 'mJ', 'lower', true)]}
]) AS parts (part)
UNION ALL BY NAME
SELECT
    series AS config, concat(series, ' on ', inputs_file) AS subject, failure, test_set AS version,
    [(metric, value, '', better, true)] AS figures,
    CASE WHEN newer_version IS NULL THEN labels ELSE map_concat(labels, MAP {'branch': 'older-version'}) END AS labels,
    device, origin, measured_at, run_id, materialization_id, out_of_date
FROM (SELECT *, coalesce(labels['version_of'] || regexp_extract(name, ':.*'), model, config) AS series FROM onnx_scores)
WHERE metric IS NOT NULL
UNION ALL BY NAME
SELECT
    concat('step ', step, 'epoch ' || epoch) AS subject,
    [(concat(split, '_loss'), value, '', 'lower', false)] AS figures,
    t.config, t.origin, coalesce(s.modified_at, b.materialized_at) AS measured_at,
    coalesce(s.run_id, materialization_id) AS run_id, s.labels, source_id, materialization_id
FROM training_history AS t
LEFT JOIN sources AS s USING (source_id)
LEFT JOIN materializations AS b USING (materialization_id)
WHERE metric IN ('Total', 'loss')
