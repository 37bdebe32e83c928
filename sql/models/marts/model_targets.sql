-- One row per ONNX model and target: all that is known of it there, or why nothing is. A sweep gives
-- a runtime one row for each of its points.
--
-- model: The model's name, as its partitions have it.
-- kind: runtime, pim or kneron.
-- target: The device, architecture or platform.
-- latency_ms: Measured in ONNX Runtime, or estimated for PIM. [ms]
-- period_ms: PIM's estimated time between outputs, with queueing. [ms]
-- energy_mj: Metered for one call, or estimated for one input on PIM. [mJ]
-- verdict: The PIM verifier's, or the Kneron fit's.
-- numerics_passed: Whether the PIM artifact matched ONNX Runtime.
-- setting: The narrowest bit widths that reach the target SNR; failing that, the best.
-- snr_db: That setting's SNR. [dB]
-- snr_origin: The origin of those two.
-- origin: The origin of the other figures.
-- reason: Why figures are missing.
-- model_source_id: The model's source; NULL if it was made here.
-- materialization_id: The build behind the figures.
-- shapes: The types and shapes of the inputs that were timed.
-- caveat: Why a timing needs care, such as made-up inputs, a chip's assumed latencies, or a tail that runs on the host.
-- weakest_layer: The layer where that setting's SNR falls most.
-- version_of: The name that it shares with its other versions.
-- batch: The samples in the call that was timed. PIM always has one.
WITH readings AS (
    SELECT b.*, coalesce(l.source_id, made.data_version) AS model_id
    FROM materializations AS b
    JOIN lineage AS l USING (materialization_id)
    LEFT JOIN materializations AS made ON made.materialization_id = l.upstream_materialization_id
    WHERE b.is_current AND b.asset IN ('onnx_benchmarks', 'pim_compiled', 'toolchain_fit', 'quantisation_previews')
),
builds AS (
    SELECT
        model_id, device AS target, config, note, materialization_id,
        CASE asset WHEN 'onnx_benchmarks' THEN 'runtime' WHEN 'pim_compiled' THEN 'pim' ELSE 'kneron' END AS kind
    FROM readings
    WHERE asset <> 'quantisation_previews'
),
previews AS (
    SELECT model_id, regexp_replace(config, '-d\d+w\d+(-[\d.e-]+)?$', '') AS name, min(note) AS note, list(materialization_id) AS ids
    FROM readings
    WHERE asset = 'quantisation_previews'
    GROUP BY ALL
),
targets AS (
    SELECT kind, target FROM builds
    UNION
    SELECT *
    FROM (VALUES ('runtime', 'cpu'), ('pim', 'arch-a'), ('pim', 'arch-b'), ('kneron', 'kdp730')) AS usual (kind, target)
    WHERE kind NOT IN (SELECT kind FROM builds)
)
SELECT
    coalesce(b.config, m.name) AS model, t.kind, t.target,
    coalesce(r.latency_p50_ms, e.latency_ns / 1e6) AS latency_ms,
    e.steady_period_ns / 1e6 AS period_ms,
    coalesce(r.energy_mj, e.energy_pj / 1e9) AS energy_mj,
    coalesce(p.verdict, f.verdict) AS verdict,
    p.numerics_passed,
    f.outside_operators,
    a.setting, a.snr_db, a.origin AS snr_origin,
    coalesce(r.origin, e.origin, p.origin, f.origin) AS origin,
    CASE
        WHEN b.kind IS NULL THEN 'it has not been built, or its build failed; `hwassets materialize` says which'
        WHEN t.kind = 'pim' AND e.latency_ns IS NULL THEN coalesce(b.note, 'pim_estimates has not been built')
        WHEN t.kind = 'kneron' THEN nullif(concat_ws('; ', f.note, CASE
            WHEN a.setting IS NULL THEN coalesce(n.note, 'its SNR needs calibration samples, and a preview that succeeds')
            WHEN NOT a.reaches_target THEN 'no setting reaches the target SNR; it falls most at ' || coalesce(a.weakest_layer, 'an unknown layer')
        END, a.caveat), '')
        WHEN r.materialization_id IS NOT NULL THEN r.failure
        ELSE b.note
    END AS reason,
    m.model_source_id,
    coalesce(e.materialization_id, b.materialization_id) AS materialization_id,
    array_to_string([text FOR text, place IN map_values(r.inputs) IF list_position(map_values(r.inputs), text) = place], ' ') AS shapes,
    r.threads, r.throughput_per_s, r.macs,
    coalesce(r.caveat, e.caveat, p.caveat, CASE WHEN r.inputs IS NOT NULL AND r.inputs_file IS NULL THEN 'made-up inputs' END) AS caveat,
    a.weakest_layer, m.version_of,
    coalesce(r.batch, CASE WHEN e.latency_ns IS NOT NULL THEN 1 END) AS batch
FROM model_files AS m
CROSS JOIN targets AS t
LEFT JOIN builds AS b ON (b.model_id, b.kind, b.target) = (m.model_id, t.kind, t.target)
    AND ((m.file IS NULL AND m.model_source_id IS NOT NULL) OR b.config = m.name)
LEFT JOIN onnx_benchmarks AS r ON r.materialization_id = b.materialization_id
LEFT JOIN pim_latest AS p ON p.materialization_id = b.materialization_id
LEFT JOIN pim_estimates AS e ON e.artifact_id = b.materialization_id
LEFT JOIN toolchain_fit AS f ON f.materialization_id = b.materialization_id
LEFT JOIN previews AS n ON n.model_id = m.model_id AND n.name = coalesce(b.config, m.name)
LEFT JOIN toolchain_advice AS a ON a.model = b.config AND a.platform = f.platform AND list_contains(n.ids, a.materialization_id)
