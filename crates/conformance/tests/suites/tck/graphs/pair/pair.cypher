CREATE (a:Bay {no: 1})-[:LINK]->(:Bay {no: 2})
