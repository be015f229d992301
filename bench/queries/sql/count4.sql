SELECT t.name, count(*) FROM stars s JOIN covers c ON c.src = s.dst JOIN Topic t ON t.id = c.dst
WHERE s.since >= 3285
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
