//! Points and APOC's functions where `queries/*.cyt` cannot look: the manual, parameters, outputs and limits.

use std::time::{Duration, Instant};

use datafusion_cypher::output::{Format, write, write_file};
use datafusion_cypher::{ErrorKind, Graph, NodeTable, Point, Value};
use datafusion_cypher_udfs::Function;
use itertools::Itertools;

use crate::common::{answer, both_ways, parameter, sample, text};

const MANUAL: &str = include_str!("../../../../docs/functions.md");

/// The functions that the planner builds itself, and `Function` does not know.
const OF_THE_PLANNER: &str = "exists id elementId labels type startNode endNode reduce all any none single \
    count sum avg min max collect stDev stDevP percentileCont percentileDisc";

#[test]
fn the_manual_lists_every_function() {
    let mentions = |section: &str, name: &str| ['`', '('].iter().any(|end| section.contains(&format!("`{name}{end}")));
    // A section that names a namespace may leave it out of its functions' names.
    let is_listed = |name: &str| {
        let shortened = |section: &str, (namespace, own)| mentions(section, namespace) && mentions(section, own);
        mentions(MANUAL, name)
            || name.rsplit_once('.').is_some_and(|parts| MANUAL.split("\n#").any(|section| shortened(section, parts)))
    };
    let missing = Function::names().chain(OF_THE_PLANNER.split(' ')).filter(|name| !is_listed(name)).collect_vec();
    assert!(missing.is_empty(), "docs/functions.md lacks {missing:?}");
    assert!(!is_listed("apoc.map.sum"));
}

#[test]
fn a_lacking_function_names_what_there_is() {
    let graph = Graph::builder().build().unwrap();
    for (call, hint) in [
        ("apoc.coll.flaten([])", "Did you mean `apoc.coll.flatten`?"),
        ("apoc.text.doubleMetaphone('a')", "apoc.text has base64Decode, "),
        ("apoc.node.degree(null)", "COUNT { (n)--() }"),
        ("apoc.number.format(1)", "apoc.coll, apoc.convert"),
        ("graph.names()", "one graph and no database"),
    ] {
        let error = graph.query(&format!("RETURN {call}")).execute().unwrap_err();
        assert!(error.message().contains(hint), "{error}");
    }
}

#[test]
fn a_point_is_checked_when_it_is_made() {
    let point = Point::new(4979, &[190.0, -0.0, 12.0]).unwrap();
    assert_eq!((point.srid(), point.coordinates()), (4979, &[-170.0, 0.0, 12.0][..]));
    for (srid, coordinates) in
        [(1, &[0.0, 0.0][..]), (7203, &[0.0]), (4326, &[0.0; 3]), (4326, &[0.0, 90.5]), (7203, &[f64::NAN, 0.0])]
    {
        assert_eq!(Point::new(srid, coordinates).unwrap_err().kind(), ErrorKind::ArgumentError);
    }
}

#[test]
fn points_are_parameters() {
    let query = "MATCH (n:Person) WHERE point.distance(point({x: n.id, y: 0}), $here) < 1 RETURN n.name, $here";
    for graph in both_ways(sample()) {
        for (x, name) in [(1.0, "Ada"), (2.0, "Bo")] {
            let here = Point::new(7203, &[x, 0.5]).unwrap();
            let rows = graph.execute(query, &parameter("here", here)).unwrap().rows().unwrap();
            assert_eq!(rows, [[name.into(), Value::Point(here)]]);
        }
        assert_eq!(text(graph.execute(query, &parameter("here", Point::new(4326, &[1.0, 0.0]).unwrap()))), "");
    }
}

#[test]
fn points_are_written_in_every_format() {
    let graph = Graph::builder().build().unwrap();
    let query = "RETURN 1 AS id, point({longitude: 1, latitude: 2.5}) AS p, [point({x: 1, y: 2, z: 3})] AS ps";
    for (format, expected) in [
        (Format::Table, "│ point({x: 1.0, y: 2.5, crs: 'wgs-84'}) │"),
        (Format::Html, "point({x: 1.0, y: 2.5, crs: "),
        (Format::Csv, r#"1,"{""srid"":4326,""x"":1.0,""y"":2.5}","#),
        (Format::JsonLines, r#""p":{"srid":4326,"x":1.0,"y":2.5},"ps":[{"srid":9157,"x":1.0,"y":2.0,"z":3.0}]"#),
    ] {
        let mut bytes = Vec::new();
        write(graph.query(query).stream().unwrap(), format, &mut bytes).unwrap();
        assert!(String::from_utf8(bytes).unwrap().contains(expected), "{format}");
    }
    let folder = tempfile::tempdir().unwrap();
    for path in ["out.parquet", "out.arrow"].map(|name| folder.path().join(name)) {
        write_file(graph.query(query).stream().unwrap(), Format::of_path(&path).unwrap(), &path).unwrap();
        let copy = Graph::builder().nodes(NodeTable::new("N", path, "id")).build().unwrap();
        let expected = "{srid: 4326, x: 1.0, y: 2.5, z: null}, point({x: 1.0, y: 2.0, z: 3.0, crs: 'cartesian-3d'})";
        assert_eq!(answer(&copy, "MATCH (n) RETURN n.p, point(n.ps[0])"), expected);
    }
}

#[test]
fn apoc_functions_keep_the_deadline() {
    let graph = Graph::builder().build().unwrap();
    for call in [
        "apoc.text.distance(a, b)",
        "apoc.text.jaroWinklerDistance(a, b)",
        "apoc.text.indexesOf(a, left(a, 500000))",
        "apoc.text.replace(a, 'a*c|a', '')",
        "apoc.text.split(a, '(a{1,500}){20}b')",
    ] {
        let query =
            format!("WITH apoc.text.repeat('a', 1000000) AS a, apoc.text.repeat('b', 1000000) AS b RETURN {call}");
        let start = Instant::now();
        let outcome = graph.query(&query).timeout(Duration::from_millis(100)).execute().map(|result| result.num_rows());
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::Timeout), "{call}");
        assert!(start.elapsed() < Duration::from_secs(5), "{call} took {:?}", start.elapsed());
    }
}

#[test]
fn apoc_functions_keep_the_memory_limit() {
    let graph = Graph::builder().memory_limit(8 << 20).build().unwrap();
    for call in [
        "apoc.text.repeat(long, 10000)",
        "apoc.text.lpad('', 1000000000)",
        "apoc.text.format('%1000000000s', [1])",
        "apoc.text.format('%.1000000000f', [1.0])",
        "apoc.text.join(apoc.coll.fill('', 10000), long)",
        "apoc.text.replace(long, '', long)",
        "apoc.text.slug(apoc.text.repeat('a ', 10000), long)",
        "apoc.coll.fill(long, 10000)",
        "apoc.coll.combinations(range(1, 60), 30)",
        "apoc.coll.randomItems([long], 10000, true)",
        "apoc.map.values({a: long}, apoc.coll.fill('a', 10000))",
        "apoc.convert.fromJsonList('[' + apoc.text.repeat('{\"a\":1},', 100000) + '1]')",
    ] {
        let query = format!("WITH apoc.text.repeat('a', 100000) AS long RETURN size({call})");
        let outcome = graph.query(&query).execute().map(|result| result.num_rows());
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::MemoryLimit), "{call}");
    }
}
