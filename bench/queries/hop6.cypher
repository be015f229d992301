MATCH (a:Developer {id: $developer}), (b:Developer {id: $other}), path = shortestPath((a)-[:follows*1..8]->(b))
RETURN length(path) AS hops
