MATCH (d:Developer)-[s:stars]->(p:Package)
WHERE s.since < 1000
RETURN p.name AS name, s.since AS since, d.id AS fan
ORDER BY since, name, fan
