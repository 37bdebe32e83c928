-- Each record's time, and its energy as a series of its own for each meter.
SELECT
    concat(matrix, ' entries=' || stored, ' ' || part.meter) AS subject, part.figures,
    device, config, origin, measured_at, run_id, labels, source_id, source_line, materialization_id, out_of_date, caveat
FROM spmv_records, unnest([
    {meter: NULL, figures: [
        ('time_per_spmv_ms', time_per_spmv_ms, 'ms', 'lower', true), ('gflops', gflops, 'GFLOP/s', 'higher', false),
        ('effective_gb_s', effective_gb_s, 'GB/s', 'higher', false)]},
    {meter: concat(meter, ':', domain), figures: [
        ('energy_per_spmv_mj', energy_per_spmv_mj, 'mJ', 'lower', true), ('power_w', power_w, 'W', 'lower', false),
        ('nj_per_entry', nj_per_entry, 'nJ', 'lower', false), ('gflops_per_w', gflops_per_w, 'GFLOP/s/W', 'higher', false),
        ('dynamic_nj_per_entry', dynamic_nj_per_entry, 'nJ', 'lower', false)]}
]) AS parts (part)
