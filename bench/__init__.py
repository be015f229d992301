"""Times datafusion-cypher beside its peers, and checks every answer."""
