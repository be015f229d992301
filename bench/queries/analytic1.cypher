MATCH (d:Developer)-[s:stars]->(p:Package)
RETURN s.since / 365 AS year, p.since / 365 AS vintage, count(*) AS total, count(DISTINCT d) AS fans
ORDER BY year, vintage
