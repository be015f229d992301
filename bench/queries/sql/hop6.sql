WITH RECURSIVE reached(id, hops) USING KEY (id) AS (
    SELECT dst, 1 FROM follows WHERE src = $developer
    UNION ALL SELECT DISTINCT f.dst, r.hops + 1 FROM reached r JOIN follows f ON f.src = r.id
    WHERE r.hops < 8 AND f.dst NOT IN (SELECT id FROM recurring.reached)
        AND NOT EXISTS (SELECT 1 FROM recurring.reached WHERE id = $other))
SELECT hops FROM reached WHERE id = $other
