MATCH (a:Developer)-[:follows]->(b:Developer)-[:follows]->(c:Developer), (a)-[:follows]->(c)
RETURN count(*) AS triangles
