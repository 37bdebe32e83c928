-- One row per figure of any domain. A series is one device, config, subject, metric and origin over time.
--
-- domain: cktile, models, spmv, pim or toolchain.
-- subject: What was measured, with whatever makes its figures incomparable with others.
-- metric: The column that the figure has in its own table.
-- value: NULL if the measurement failed.
-- unit: The value's unit.
-- better: lower or higher.
-- failure: Why it failed.
-- rounding: The most that rounding in the file can have moved the value. [fraction]
-- is_watched: Whether `regressions` judges it: one time and one energy for each subject.
-- scope: What a run must have touched for the subject's absence to count: for a kernel, its shape.
WITH gemm AS NOT MATERIALIZED (
    SELECT
        'cktile' AS domain, *,
        concat(m, 'x', n, 'x', k, ' batch=' || batch_count) AS scope,
        -- A table of winners says nothing of the kernels that lost, so its series is the shape's best.
        CASE WHEN is_winner THEN 'winner ' || scope
             ELSE concat(kernel_name, ' ', scope, ' split_k=' || nullif(split_k, 1), ' ' || variant) END AS subject,
        invalid_reason AS failure,
        time_rel_error AS rounding
    FROM gemm_runs
    WHERE m IS NOT NULL
),
figures AS (
    SELECT
        'models' AS domain, concat(variant, ' size=', size, ' event=', event, ' threads=' || threads, ' on ' || runs_on) AS subject,
        CASE WHEN status <> 'ok' THEN reason END AS failure,
        [('runtime_ms', runtime_ms, 'ms', 'lower', true), ('mae', mae, '', 'lower', false),
         ('peak_memory_mib', peak_memory_mib, 'MiB', 'lower', false)] AS own,
        device, config, origin, measured_at, run_id, labels, source_id, materialization_id, out_of_date
    FROM onnx_validation
    WHERE status <> 'unavailable'
    UNION ALL BY NAME
    SELECT
        'models' AS domain, concat(name, ' ', array_to_string(map_values(inputs), ' '), ' threads=', threads) AS subject,
        [('latency_p50_ms', latency_p50_ms, 'ms', 'lower', true), ('latency_p99_ms', latency_p99_ms, 'ms', 'lower', false),
         ('peak_memory_mib', peak_memory_mib, 'MiB', 'lower', false)] AS own,
        device, config, origin, measured_at, run_id, materialization_id, out_of_date
    FROM onnx_benchmarks
    UNION ALL BY NAME
    SELECT
        'models' AS domain, concat('step ', step, 'epoch ' || epoch) AS subject,
        [(concat(split, '_loss'), value, '', 'lower', false)] AS own,
        t.config, t.origin, coalesce(s.modified_at, b.materialized_at) AS measured_at,
        coalesce(s.run_id, materialization_id) AS run_id, s.labels, source_id, materialization_id
    FROM training_history AS t
    LEFT JOIN sources AS s USING (source_id)
    LEFT JOIN materializations AS b USING (materialization_id)
    WHERE metric IN ('Total', 'loss')
    UNION ALL BY NAME
    SELECT
        'spmv' AS domain, concat(matrix, ' entries=' || stored, ' ' || part.meter) AS subject, part.own,
        device, config, origin, measured_at, run_id, labels, source_id, source_line, materialization_id, out_of_date
    FROM spmv_records, unnest([
        {meter: NULL, own: [
            ('time_per_spmv_ms', time_per_spmv_ms, 'ms', 'lower', true), ('gflops', gflops, 'GFLOP/s', 'higher', false),
            ('effective_gb_s', effective_gb_s, 'GB/s', 'higher', false)]},
        {meter: concat(meter, ':', domain), own: [
            ('energy_per_spmv_mj', energy_per_spmv_mj, 'mJ', 'lower', true), ('power_w', power_w, 'W', 'lower', false),
            ('nj_per_entry', nj_per_entry, 'nJ', 'lower', false), ('gflops_per_w', gflops_per_w, 'GFLOP/s/W', 'higher', false),
            ('dynamic_nj_per_entry', dynamic_nj_per_entry, 'nJ', 'lower', false)]}
    ]) AS parts (part)
    UNION ALL BY NAME
    SELECT
        'pim' AS domain, concat('our estimate', ', compiled by ' || compiler) AS subject,
        [('latency_ns', latency_ns, 'ns', 'lower', false), ('period_ns', period_ns, 'ns', 'lower', true),
         ('energy_pj', energy_pj, 'pJ', 'lower', true)] AS own,
        device, config, origin, measured_at, run_id, materialization_id, out_of_date
    FROM pim_estimates
    UNION ALL BY NAME
    SELECT
        'pim' AS domain, concat('pimsim-nn ', mode) AS subject, reason AS failure, 1 / n_samples AS rounding,
        [(CASE mode WHEN 'throughput' THEN 'period_ns' ELSE 'latency_ns' END,
          coalesce(period_ns, latency_ns), 'ns', 'lower', true),
         ('energy_pj', energy_pj, 'pJ', 'lower', true)] AS own,
        device, config, origin, measured_at, run_id, labels, source_id, source_line
    FROM pim_reports
    UNION ALL BY NAME
    SELECT
        'toolchain' AS domain, concat_ws(' ', 'report', datapath_bitwidth, weight_bitwidth) AS subject,
        CASE WHEN status <> 'ok' THEN 'the report has no results' END AS failure,
        [('latency_ms', latency_ms, 'ms', 'lower', true), ('fps', fps, '1/s', 'higher', false)] AS own,
        device, config, origin, measured_at, run_id, labels, source_id
    FROM toolchain_reports
    UNION ALL BY NAME
    SELECT
        'toolchain' AS domain, model AS subject, [('snr_db', snr_db, 'dB', 'higher', false)] AS own,
        p.config, origin, materialized_at AS measured_at, materialization_id AS run_id, materialization_id, p.out_of_date
    FROM quantisation_previews AS p
    JOIN materializations USING (materialization_id)
),
long AS (
    -- CK Tile's millions of rows have plain branches, so that a filter reaches the scan.
    SELECT 'time_ms' AS metric, time_ms AS value, 'ms' AS unit, 'lower' AS better, true AS is_watched, * FROM gemm
    UNION ALL BY NAME
    SELECT 'refined_tflops' AS metric, refined_tflops AS value, 'TFLOPS' AS unit, 'higher' AS better, false AS is_watched, *
    FROM gemm
    UNION ALL BY NAME
    SELECT 'bandwidth_gb_s' AS metric, CASE WHEN is_valid THEN bandwidth_gb_s END AS value, 'GB/s' AS unit, 'higher' AS better,
        false AS is_watched, *
    FROM gemm
    UNION ALL BY NAME
    -- DuckDB 1.5.0 fails on this unnest as a join, and no 1.5 can read a stored view that calls if().
    SELECT figure.*, subject AS scope, f.* EXCLUDE (figure)
    FROM (
        SELECT * EXCLUDE (own),
            unnest(own::STRUCT(metric VARCHAR, value DOUBLE, unit VARCHAR, better VARCHAR, is_watched BOOLEAN)[]) AS figure
        FROM figures
    ) AS f
)
SELECT
    domain, device, config, subject, metric, value, unit, better, origin, measured_at, run_id, labels,
    source_id, source_line, materialization_id, failure, rounding, is_watched, scope, out_of_date
FROM long
WHERE value IS NOT NULL OR (is_watched AND failure IS NOT NULL)
