MATCH (:Developer)-[s:stars]->(:Package)-[:covers]->(t:Topic)
WHERE s.since >= 3285
RETURN t.name AS name, count(*) AS total
ORDER BY total DESC, name
LIMIT 10
