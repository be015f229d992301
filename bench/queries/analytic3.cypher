MATCH (p:Package)
OPTIONAL MATCH (p)<-[:stars]-(fan)
OPTIONAL MATCH (p)<-[:maintains]-(maintainer)
OPTIONAL MATCH (p)-[:covers]->(topic)
RETURN p.id AS id, count(DISTINCT fan) AS fans, count(DISTINCT maintainer) AS maintainers, count(DISTINCT topic) AS topics
ORDER BY fans + maintainers + topics DESC, id
LIMIT 20
