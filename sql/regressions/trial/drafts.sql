-- The drafts that each device has had since its last other run.
SELECT source, device, moment_key
FROM run_places
QUALIFY role = 'draft' AND last_at > max(last_at) FILTER (WHERE role <> 'draft') OVER (PARTITION BY device)
