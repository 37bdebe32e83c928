-- Validation runs, ONNX benchmarks and training losses.
SELECT
    concat(variant, ' size=', size, ' event=', event, ' threads=' || threads, ' on ' || runs_on) AS subject,
    CASE WHEN status <> 'ok' THEN reason END AS failure,
    [('runtime_ms', runtime_ms, 'ms', 'lower', true), ('mae', mae, '', 'lower', false),
     ('peak_memory_mib', peak_memory_mib, 'MiB', 'lower', false)] AS figures,
    device, config, origin, measured_at, run_id, labels, source_id, materialization_id, out_of_date
FROM onnx_validation
WHERE status <> 'unavailable'
UNION ALL BY NAME
SELECT
    subject, model AS config, failure,
    [('latency_p50_ms', latency_p50_ms, 'ms', 'lower', true), ('latency_p99_ms', latency_p99_ms, 'ms', 'lower', false),
     ('peak_memory_mib', peak_memory_mib, 'MiB', 'lower', false),
     ('throughput_per_s', throughput_per_s, '1/s', 'higher', false)] AS figures,
    device, origin, measured_at, run_id, labels, materialization_id, out_of_date, caveat
FROM onnx_history
UNION ALL BY NAME
SELECT
    concat(subject, ' ', meter, ':', meter_domain) AS subject, model AS config,
    [('energy_mj', energy_mj, 'mJ', 'lower', true)] AS figures,
    device, origin, measured_at, run_id, labels, materialization_id, out_of_date, caveat
FROM onnx_history
WHERE energy_mj IS NOT NULL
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
