-- One row per ONNX model that the lab measures now: an imported file, the float32 file of an export, or a variant.
--
-- name: Its name, as its partitions have it.
-- version_of: The name that it shares with its other versions.
-- model_id: Its source, or the data version of the build that made it.
-- model_source_id: Its source, if it was imported.
-- path: The file to ship.
-- reference: The model that it was made from here, as a variant.
-- export: The config of `onnx_export` that it is.
-- checkpoint: The path of the checkpoint that it was exported from.
WITH files AS (
    SELECT
        config AS name, file, source_id AS model_id, source_id AS model_source_id, concat(s.path, '/' || file) AS path,
        coalesce(labels['version_of'] || regexp_extract(m.name, ':.*'), CASE WHEN repository IS NOT NULL THEN m.name END, config) AS version_of,
        m.precision, m.bytes, m.origin
    FROM onnx_models AS m
    JOIN sources AS s USING (source_id)
    WHERE s.replaced_by IS NULL
    UNION ALL BY NAME
    SELECT
        CASE WHEN variant IS NULL THEN model ELSE b.config END AS name, b.data_version AS model_id, m.path, version_of, m.precision, m.bytes, m.origin, m.out_of_date, variant,
        CASE WHEN variant IS NOT NULL THEN regexp_replace(b.config, ':[^:]*$', '') END AS reference,
        CASE WHEN variant IS NULL THEN m.config END AS export,
        b.settings['source_path'] AS checkpoint, c.epoch, c.step, c.metrics
    FROM onnx_models AS m
    JOIN materializations AS b USING (materialization_id)
    LEFT JOIN (SELECT DISTINCT ON (source_id) source_id, epoch, step, metrics FROM checkpoints) AS c
        ON c.source_id = checkpoint_source_id
    WHERE model IS NOT NULL
)
FROM files
QUALIFY model_source_id IS NOT NULL OR count(model_source_id) OVER (PARTITION BY name) = 0
