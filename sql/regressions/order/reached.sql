-- When the first of the earlier runs began that the recent ones, since $$since, cannot be placed without; NULL if none.
-- `given` has the ranks of the recent runs. recent_order.py defines the terms.
SELECT min(first_at)
FROM (
    SELECT first_at FROM run_places WHERE "commit" IS NOT NULL AND $devices AND last_at >= $$since - $$margin
    UNION ALL
    SELECT first_at
    FROM publishing.run_ranks AS own
    JOIN (SELECT device, scale, is_name, min(rank) AS rank FROM given GROUP BY device, scale, is_name, if(is_name, rank, ''))
        AS recent USING (device, scale)
    WHERE if(is_name, starts_with(own.rank, recent.rank) OR starts_with(recent.rank, own.rank), own.rank >= recent.rank)
)
WHERE first_at < $$since
