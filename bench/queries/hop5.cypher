MATCH (:Developer {id: $developer})-[:maintains]->(p:Package)
OPTIONAL MATCH (p)<-[:requires]-(q:Package)
RETURN p.name AS name, count(q.id) AS dependents
ORDER BY dependents DESC, name
LIMIT 10
