// Queries the railway through Neo4j's driver for Node.js, and prints what it saw for test_drivers.py.
const neo4j = require("neo4j-driver");

async function main([url, endless]) {
  const driver = neo4j.driver(url, neo4j.auth.basic("anyone", "secret"), { telemetryDisabled: true });
  const first = async (text, parameters) => (await driver.executeQuery(text, parameters)).records[0].get(0);
  const seen = {};

  const [hop] = (await first("MATCH p = ({code: 'FEN'})--({code: 'SMC'}) RETURN p")).segments;
  const way = hop.relationship.startNodeElementId === hop.end.elementId ? "backwards" : "forwards";
  seen.path = [hop.start.properties.code, hop.relationship.type, hop.end.properties.code, way];

  const given = [
    neo4j.int("9223372036854775807"),
    new neo4j.Date(1884, 5, 12),
    new neo4j.DateTime(2024, 7, 1, 12, 0, 0, 0, 7200, "Europe/Berlin"),
    new neo4j.Duration(14, 3, 4, 0),
    0.5,
  ];
  seen.values = (await first("RETURN $given", { given })).map((value) => (typeof value === "object" ? `${value}` : value));

  const session = driver.session({ fetchSize: 100 });
  seen.rows = (await session.executeRead((tx) => tx.run("UNWIND range(1, 2500) AS n RETURN n"))).records.length;
  seen.warning = (await session.run("MATCH (t:Twon) RETURN t")).summary.notifications[0].code;
  seen.error = await session.run("RETURN nobody").catch((error) => error.code);

  const running = session.run(endless);
  const ended = running.catch((error) => error.code);
  await running.keys();
  await session.close();
  seen.cancelled = await ended;

  await driver.close();
  console.log(JSON.stringify(seen));
}

main(process.argv.slice(2));
