-- Each library's fastest kernel, for every product on which several libraries did the same work on one device.
--
-- device: Only this device.
-- shape: Only this shape, as MxNxK with a row-major C.
WITH results AS (
    SELECT
        * REPLACE (coalesce(work, op_type) AS work), -- a stored row may lack it until the next ingest
        coalesce(layout, CASE WHEN starts_with(op_type, 'aiter_') THEN 'rcr' END) AS letters
    FROM gemm_latest
    WHERE is_valid AND withdrawn IS NULL AND refined_tflops > 0 AND dtype IS NOT NULL
        AND NOT regexp_matches(coalesce(op_type, ''), 'grouped|contraction')
        AND ($device IS NULL OR device = $device)
),
-- A product with a column-major C is the same work as its transpose, whose C is row-major.
products AS (
    SELECT
        * REPLACE (coalesce(library, 'cktile') AS library, nullif(batch_count, 1) AS batch_count),
        CASE WHEN letters[3] = 'c' THEN concat(n, 'x', m, 'x', k) ELSE concat(m, 'x', n, 'x', k) END AS shape,
        CASE WHEN letters[3] = 'c' THEN translate(letters[2] || letters[1], 'rc', 'cr') || 'r' ELSE letters END AS turned
    FROM results
    WHERE letters IS NOT NULL
),
best AS (
    FROM products
    WHERE $shape IS NULL OR $shape IN (shape, concat(shape, ' batch=' || batch_count))
    QUALIFY row_number() OVER (
        PARTITION BY device, dtype, turned, shape, batch_count, work, library, op_type
        ORDER BY refined_tflops DESC, kernel_name
    ) = 1
)
SELECT
    device, dtype, turned AS layout, concat(shape, ' batch=' || batch_count) AS shape, work,
    library, op_type AS operation,
    printf('%.6g', refined_tflops)::DOUBLE AS tflops,
    round(100 * refined_tflops / max(refined_tflops) OVER product, 1) AS percent_of_best,
    origin, kernel_name, caveat, concat(source_id, ':', source_line) AS source
FROM best
WINDOW product AS (PARTITION BY device, dtype, turned, best.shape, batch_count, work)
QUALIFY count(DISTINCT library) OVER product > 1
ORDER BY device, dtype, turned, m::DOUBLE * n * k, best.shape, batch_count, work, refined_tflops DESC, library
