MATCH (:Developer {id: $developer})-[:follows]->(f:Developer)-[s:stars]->(p:Package)
WHERE s.since < $before
RETURN f.name AS who, p.name AS starred, s.since AS since
ORDER BY since DESC, who, starred
LIMIT 20
