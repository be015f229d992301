WITH totals AS (SELECT s.src, c.dst AS topic, count(*) AS total FROM stars s JOIN covers c ON c.src = s.dst GROUP BY 1, 2),
best AS (SELECT min_by(topic, (-total, topic)) AS favourite FROM totals GROUP BY src)
SELECT favourite, count(*) FROM best GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20
