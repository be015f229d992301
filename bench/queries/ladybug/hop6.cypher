MATCH path = (a:Developer {id: $developer})-[:follows* SHORTEST 1..8]->(b:Developer {id: $other})
RETURN length(path) AS hops
