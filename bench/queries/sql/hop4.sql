SELECT t.name, count(*)
FROM maintains m JOIN covers c ON c.src = m.dst JOIN Topic t ON t.id = c.dst
WHERE m.src IN (SELECT b.dst FROM follows a JOIN follows b ON b.src = a.dst WHERE a.src = $developer)
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
