SELECT * FROM (
  SELECT id, (SELECT count(DISTINCT src) FROM stars WHERE dst = id) AS fans,
    (SELECT count(DISTINCT src) FROM maintains WHERE dst = id) AS maintainers,
    (SELECT count(DISTINCT dst) FROM covers WHERE src = id) AS topics
  FROM Package)
ORDER BY fans + maintainers + topics DESC, id LIMIT 20
