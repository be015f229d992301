MATCH (:Developer)-[:maintains]->(:Package)-[:requires]->(:Package)-[:covers]->(:Topic)
RETURN count(*) AS chains
