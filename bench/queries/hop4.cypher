MATCH (:Developer {id: $developer})-[:follows]->(:Developer)-[:follows]->(f:Developer)
WITH DISTINCT f
MATCH (f)-[:maintains]->(:Package)-[:covers]->(t:Topic)
RETURN t.name AS name, count(*) AS packages
ORDER BY packages DESC, name
LIMIT 10
