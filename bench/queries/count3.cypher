MATCH (d:Developer)-[:maintains]->(:Package)-[:requires]->(p:Package)
WHERE NOT (d)-[:stars]->(p)
RETURN count(*) AS unstarred
