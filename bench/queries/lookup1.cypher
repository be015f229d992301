MATCH (d:Developer {id: $developer})
RETURN d.name AS name, d.since AS since
