SELECT s.since // 365, p.since // 365, count(*), count(DISTINCT s.src) FROM stars s JOIN Package p ON p.id = s.dst
GROUP BY 1, 2 ORDER BY 1, 2
