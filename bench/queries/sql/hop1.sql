SELECT d.name, p.name, s.since
FROM follows f JOIN stars s ON s.src = f.dst JOIN Developer d ON d.id = f.dst JOIN Package p ON p.id = s.dst
WHERE f.src = $developer AND s.since < $before
ORDER BY 3 DESC, 1, 2 LIMIT 20
