MATCH (d:Developer)-[:stars]->(:Package)-[:covers]->(t:Topic)
WITH d, t, count(*) AS total
ORDER BY total DESC, t.id
WITH d, collect(t.id)[0] AS favourite
RETURN favourite, count(*) AS fans
ORDER BY fans DESC, favourite
LIMIT 20
