MATCH (:Package {id: $package})<-[m:maintains]-(d:Developer)
RETURN d.id AS maintainer, d.name AS name, m.since AS since
ORDER BY maintainer
