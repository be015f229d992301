WITH RECURSIVE reached(id, hops) AS (
    SELECT src, 1 FROM requires WHERE dst = $package
    UNION SELECT r.src, hops + 1 FROM reached JOIN requires r ON r.dst = reached.id WHERE hops < 3)
SELECT count(DISTINCT id) FROM reached
