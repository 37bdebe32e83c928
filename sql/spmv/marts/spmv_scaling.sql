-- One row per device, matrix, format, backend, dtype and number of threads, where there are several such numbers.
--
-- base_threads: The fewest threads that were measured.
-- speedup: Against those.
-- efficiency: The speedup for each added thread; 1 is perfect.
-- energy_ratio: Its energy against theirs; NULL unless one meter domain measured both.
WITH newest AS (
    FROM spmv_latest
    WHERE threads > 0
    QUALIFY row_number() OVER (PARTITION BY device, config ORDER BY measured_at DESC, source_line DESC) = 1
)
SELECT
    device, matrix, format, backend, dtype, threads,
    first(threads) OVER series AS base_threads,
    first(time_per_spmv_ms) OVER series / time_per_spmv_ms AS speedup,
    speedup * base_threads / threads AS efficiency,
    CASE WHEN first(domain) OVER series = domain THEN energy_per_spmv_mj / first(energy_per_spmv_mj) OVER series END
        AS energy_ratio,
    time_per_spmv_ms, energy_per_spmv_mj, config, origin, source_id, source_line, materialization_id, out_of_date
FROM newest
WINDOW series AS (
    PARTITION BY device, matrix, stored, format, backend, dtype ORDER BY threads
    ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
)
QUALIFY count(*) OVER series > 1
