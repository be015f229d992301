MATCH (:Package {id: $package})<-[:requires*1..3]-(p:Package)
RETURN count(DISTINCT p.id) AS reached
