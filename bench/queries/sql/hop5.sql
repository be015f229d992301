SELECT p.name, count(r.src)
FROM maintains m JOIN Package p ON p.id = m.dst LEFT JOIN requires r ON r.dst = p.id
WHERE m.src = $developer
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
