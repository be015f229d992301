MATCH path = (p:Package)-[:requires*1..3]->(:Package)
WHERE all(r IN relationships(path) WHERE r.since > 2500)
RETURN length(path) AS steps, count(*) AS chains
ORDER BY steps
