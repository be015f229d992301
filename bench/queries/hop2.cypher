MATCH (p:Package {id: $package})<-[:stars]-(:Developer)-[:stars]->(q:Package)
WHERE q.id <> p.id
RETURN q.name AS name, count(*) AS shared
ORDER BY shared DESC, name
LIMIT 10
