MATCH (t:Topic)
CALL (t) {
  MATCH (t)<-[:covers]-(p:Package)
  RETURN p ORDER BY p.since DESC, p.id LIMIT 3
}
RETURN t.id AS topic, p.name AS name
ORDER BY topic, name
