-- The five caveats that most of the rows of pairs.sql have.
SELECT caveat, count(*) AS n_pairs
FROM pairs
WHERE caveat IS NOT NULL AND b_better_by IS NOT NULL
GROUP BY caveat
ORDER BY n_pairs DESC, caveat
LIMIT 5
