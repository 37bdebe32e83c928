-- One row per row of `onnx_benchmarks`, under the model that its file is a version of.
--
-- model: The name that its versions share.
-- subject: The model, its shapes, its threads, and the file of its inputs if they are real.
-- labels: Its source's. If a later version had been measured already, its branch is `older-version`.
SELECT
    series AS model,
    concat(series, ' ', array_to_string(map_values(inputs), ' '), ' threads=', threads, ' on ' || inputs_file) AS subject,
    CASE
        WHEN newer_version IS NULL THEN labels ELSE map_concat(labels, MAP {'branch': 'older-version'})
    END AS labels,
    * EXCLUDE (series, model, labels, caveat),
    coalesce(caveat, CASE WHEN inputs_file IS NULL THEN 'made-up inputs' END) AS caveat
FROM (
    SELECT *, coalesce(labels['version_of'] || regexp_extract(name, ':.*'), model, config) AS series
    FROM onnx_benchmarks
)
