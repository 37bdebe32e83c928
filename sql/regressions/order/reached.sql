-- When the first of the earlier runs began that the recent ones, since $$since, cannot be placed without; NULL if none.
-- `given` has the lowest rank that the recent runs have on each scale. recent_order.py defines the terms.
SELECT min(first_at)
FROM (
    SELECT first_at FROM run_places WHERE "commit" IS NOT NULL AND $devices AND last_at >= $$since - $$margin
    UNION ALL
    SELECT first_at FROM publishing.run_ranks AS own JOIN given USING (device, scale) WHERE own.rank >= given.rank
)
WHERE first_at < $$since
