//! Made-up rows in the layouts in which well-known data sets are published.

use super::{HOPS, folder_of, guessed, gzip, hops, init, rows};
use crate::query;

#[test]
fn snap_edge_lists() {
    let commented = "# Directed graph (each unordered pair of nodes is saved once): Toy.txt\r\n# Nodes: 4 Edges: 3\r\n\
                     # FromNodeId\tToNodeId\r\n0\t1\r\n0\t2\r\n2\t3\r\n";
    assert_eq!(hops(&[("ca-Toy.txt.gz", gzip(commented))]), ["Node CA_TOY Node 3"]);
    assert_eq!(hops(&[("chain.txt", "1 2\n2  3\n3\t4\n")]), ["Node CHAIN Node 3"]);
    assert_eq!(hops(&[("pairs.txt", "1 2\n3 4\n")]), ["Node PAIRS Node 2"]);
    assert_eq!(hops(&[("binds.tsv", "#Drug\tGene\nDB1\tP1\nDB1\tP2\nDB2\tP3\nDB2\tP2\n")]), ["Drug BINDS Gene 4"]);
    assert_eq!(hops(&[("trust.csv.gz", gzip("6,2,4,1289241911.7\n6,5,-2,1289241941.5\n"))]), ["Node TRUST Node 2"]);
    let (folder, _) = guessed(&[("mail.txt", "0 1\n0 2\n2 1\n1 0\n"), ("mail-departments.txt", "0 1\n1 1\n2 0\n")]);
    assert_eq!(rows(&folder, "MATCH (a)-->(b) RETURN count(*), sum(b.column2)"), ["4,3"]);
}

#[test]
fn triples_in_three_files() {
    let (folder, _) = guessed(&[
        ("train.txt", "/m/01\t/film/genre\t/m/0g\n/m/02\t/film/genre\t/m/0g\n/m/01\t/film/sequel\t/m/02\n"),
        ("valid.txt", "/m/03\t/film/genre\t/m/0h\n"),
        ("test.txt", "/m/02\t/film/sequel\t/m/03\n/m/04\t/people/person/name\t/m/05\n"),
        ("README.txt", "Three files of triples.\n"),
    ]);
    let expected =
        ["Entity /film/genre Entity 3", "Entity /film/sequel Entity 2", "Entity /people/person/name Entity 1"];
    assert_eq!(rows(&folder, HOPS), expected);
    assert_eq!(rows(&folder, "MATCH (n) RETURN count(*)"), ["7"]);
    let wordnet = [("train.txt", "00260881\t_hypernym\t10260622\n"), ("test.txt", "10260622\t_hypernym\t11332730\n")];
    assert_eq!(rows(&guessed(&wordnet).0, "MATCH (a)-[*2]->(b) RETURN a.id, b.id"), ["00260881,11332730"]);
}

#[test]
fn movielens_with_headers() {
    let (folder, _) = guessed(&[
        (
            "movies.csv",
            "movieId,title,genres\n1,Tides (1995),Drama|War\n2,\"Cairn, The (1996)\",Drama\n3,Gull (2001),War\n",
        ),
        ("links.csv", "movieId,imdbId,tmdbId\n1,0114709,862\n2,0113497,\n3,0113228,15602\n"),
        ("ratings.csv", "userId,movieId,rating,timestamp\n1,1,4.0,964982703\n1,3,4.5,964981247\n2,1,3.0,964982224\n"),
        ("tags.csv", "userId,movieId,tag,timestamp\n2,2,funny,1445714994\n3,1,long,1445714996\n"),
    ]);
    assert_eq!(rows(&folder, HOPS), ["Link HAS_MOVIE Movie 3", "User RATINGS Movie 3", "User TAGS Movie 2"]);
    assert_eq!(rows(&folder, "MATCH (u:User) RETURN count(*)"), ["3"]);
}

#[test]
fn movielens_without_headers() {
    let flags = "|0".repeat(19);
    let items = [
        b"1|Mar\xe9es (1995)|01-Jan-1995||http://x",
        flags.as_bytes(),
        b"\n2|Cairn (1996)|||http://y",
        flags.as_bytes(),
    ];
    let small: [(&str, &[u8]); 5] = [
        ("u.data", b"2\t1\t3\t881250949\n2\t2\t4\t891717742\n1\t1\t1\t878887116\n"),
        ("u1.base", b"2\t1\t3\t881250949\n"),
        ("u.info", b"2 users\n2 items\n3 ratings\n"),
        ("u.user", b"1|24|M|writer|85711\n2|53|F|other|T8H1N\n"),
        ("u.item", &items.concat()),
    ];
    let large: [(&str, &[u8]); 3] = [
        ("ratings.dat", b"2::1::3::978300760\n2::2::4::978302109\n1::1::1::978301968\n"),
        ("users.dat", b"1::M::25::10::48067\n2::F::56::16::07007\n"),
        ("movies.dat", b"1::Mar\xe9es (1995)::Drama|War\n2::Cairn, The: Part 2 (1996)::Drama|War\n"),
    ];
    for files in [&small[..], &large] {
        let (folder, _) = guessed(files);
        assert_eq!(rows(&folder, HOPS), ["User RATINGS Movie 3"]);
        assert_eq!(rows(&folder, "MATCH (u)-[{rating: 3}]->(m) RETURN u.gender, m.title"), ["F,Marées (1995)"]);
    }
}

#[test]
fn gtfs() {
    let (folder, _) = guessed(&[
        ("agency.txt", "\u{feff}agency_id,agency_name,agency_url\r\nA,Coast Lines,http://x\r\n"),
        ("routes.txt", "\u{feff}route_id,agency_id,route_short_name,route_type\r\n1,A,C,3\r\n2,A,H,2\r\n3,A,F,3\r\n"),
        (
            "stops.txt",
            "stop_id,stop_name,stop_lat,location_type,parent_station\n1,Hub,1.5,1,\n2,Hub N,1.5,0,1\n3,Pier,2.5,0,\n",
        ),
        ("trips.txt", "route_id,service_id,trip_id,direction_id,shape_id\n1,WK,T1,0,S1\n1,WE,T2,1,S1\n2,WK,T3,1,\n"),
        (
            "stop_times.txt",
            "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type\n\
             T1,08:00:00,08:00:00,2,1,\nT1,08:10:00,08:11:00,3,2,1\nT2,25:00:00,25:00:00,3,1\n",
        ),
        (
            "calendar.txt",
            "service_id,monday,sunday,start_date,end_date\nWK,1,0,20240101,20241231\nWE,0,1,20240101,20241231\n",
        ),
        ("calendar_dates.txt", "service_id,date,exception_type\nWK,20240704,2\nWK,20241225,2\n"),
        ("shapes.txt", "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\nS1,1.5,2.5,1\nS1,1.6,2.6,2\n"),
        (
            "frequencies.txt",
            "trip_id,start_time,end_time,headway_secs\nT1,06:00:00,09:00:00,600\nT1,09:00:00,22:00:00,900\n",
        ),
        ("transfers.txt", "from_stop_id,to_stop_id,transfer_type\n2,3,1\n"),
    ]);
    let expected = [
        "CalendarDate HAS_SERVICE Calendar 2",
        "Frequency HAS_TRIP Trip 2",
        "Route HAS_AGENCY Agency 3",
        "ShapeRow HAS_SHAPE Shape 2",
        "Stop HAS_PARENT_STATION Stop 1",
        "Stop TRANSFERS Stop 1",
        "Trip HAS_ROUTE Route 3",
        "Trip HAS_SERVICE Calendar 3",
        "Trip HAS_SHAPE Shape 2",
        "Trip STOP_TIMES Stop 3",
    ];
    assert_eq!(rows(&folder, HOPS), expected);
}

#[test]
fn ldbc_with_numbered_files() {
    let (folder, _) = guessed(&[
        ("dynamic/person_0_0.csv", "id|firstName|creationDate\n1|Ada|2010-02-14T15:32:10.447+0000\n"),
        ("dynamic/person_1_0.csv", "id|firstName|creationDate\n2|Bo|2010-03-17T13:32:10.447+0000\n"),
        ("dynamic/person_knows_person_0_0.csv", "Person.id|Person.id|creationDate\n1|2|2010-04-01T00:00:00.000+0000\n"),
        ("dynamic/person_knows_person_1_0.csv", "Person.id|Person.id|creationDate\n"),
        ("dynamic/person_hasInterest_tag_0_0.csv", "Person.id|Tag.id\n1|1\n2|2\n"),
        ("dynamic/person_speaks_language_0_0.csv", "Person.id|language\n1|en\n2|en\n"),
        ("static/tag_0_0.csv", "id|name\n1|Oak\n2|Elm\n"),
        ("static/tagclass_0_0.csv", "id|name\n1|Tree\n2|Thing\n"),
        ("static/tag_hasType_tagclass_0_0.csv", "Tag.id|TagClass.id\n1|1\n2|1\n"),
        ("static/tagclass_isSubclassOf_tagclass_0_0.csv", "TagClass.id|TagClass.id\n1|2\n"),
    ]);
    let expected = [
        "Person HAS_INTEREST Tag 2",
        "Person KNOWS Person 1",
        "Person SPEAKS Language 2",
        "Tag HAS_TYPE Tagclass 2",
        "Tagclass IS_SUBCLASS_OF Tagclass 1",
    ];
    assert_eq!(rows(&folder, HOPS), expected);
    assert_eq!(
        rows(&folder, "MATCH (a)-[k:KNOWS]->(b) RETURN a.firstName, b.creationDate.month, k.creationDate.month"),
        ["Ada,3,4"]
    );
}

#[test]
fn ldbc_with_folders_of_parts() {
    let part = |folder: &str, number: u8, text| (format!("{folder}/part-0000{number}-5d1f-c000.csv.gz"), gzip(text));
    let files = [
        part("dynamic/Person", 0, "creationDate|id|LocationCityId\n2010-01-03T15:10:31.499+00:00|1|2\n"),
        part("dynamic/Person", 1, "creationDate|id|LocationCityId\n2010-01-04T15:10:31.499+00:00|2|2\n"),
        part("dynamic/Person", 2, ""),
        part("dynamic/Post", 0, "id|length|CreatorPersonId\n1|2|2\n"),
        part("dynamic/Comment", 0, "id|ParentPostId|ParentCommentId\n2|1|\n3||2\n"),
        part("dynamic/Person_knows_Person", 0, "creationDate|Person1Id|Person2Id\n1262531431499|1|2\n"),
        part("static/Place", 0, "id|name|type|PartOfPlaceId\n1|Norway|Country|\n2|Oslo|City|1\n"),
        ("dynamic/Person/_SUCCESS".to_owned(), Vec::new()),
    ];
    let expected = [
        "Comment HAS_PARENT_COMMENT Comment 1",
        "Comment HAS_PARENT_POST Post 1",
        "Person HAS_LOCATION_CITY Place 2",
        "Person KNOWS Person 1",
        "Place HAS_PART_OF_PLACE Place 1",
        "Post HAS_CREATOR_PERSON Person 1",
    ];
    assert_eq!(hops(&files.each_ref().map(|(name, text)| (name.as_str(), text))), expected);
}

#[test]
fn nodes_and_links_in_one_object() {
    for document in [
        // NetworkX, now and in its first versions.
        r#"{"directed": true, "graph": {}, "nodes": [{"id": 7, "name": "a"}, {"id": 1, "name": "b"}, {"id": 0, "name": "c"}],
            "edges": [{"source": 7, "target": 1, "key": 0}, {"source": 1, "target": 0, "key": 0}]}"#,
        r#"{"nodes": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}, {"id": 3, "name": "c"}],
            "links": [{"source": 0, "target": 1}, {"source": 1, "target": 2}]}"#,
        // D3, by id and by position.
        r#"{"nodes": [{"id": "x", "name": "a", "group": 1}, {"id": "y", "name": "b", "group": 1}, {"id": "z", "name": "c"}],
            "links": [{"source": "x", "target": "y", "value": 1}, {"source": "y", "target": "z", "value": 8}]}"#,
        r#"{"nodes": [{"name": "c", "group": 0}, {"name": "b", "group": 1}, {"name": "a", "group": 2}],
            "links": [{"source": 2, "target": 1}, {"source": 1, "target": 0}]}"#,
        // Cytoscape.
        r#"{"elements": {"nodes": [{"data": {"id": "x", "name": "a"}}, {"data": {"id": "y", "name": "b"}}, {"data": {"id": "z", "name": "c"}}],
            "edges": [{"data": {"id": "e", "source": "x", "target": "y"}}, {"data": {"id": "f", "source": "y", "target": "z"}}]}}"#,
    ] {
        let (folder, _) = guessed(&[("graph.json", document)]);
        let text = "MATCH (a:Node) OPTIONAL MATCH (a)-->(b) RETURN a.name, b.name ORDER BY a.name";
        assert_eq!(rows(&folder, text), ["a,b", "b,c", "c,"], "{document}");
    }
}

#[test]
fn graphrag_output() {
    let folder = folder_of(&[("stats.json", r#"{"total_runtime": 1.5}"#)]);
    for (name, columns) in [
        ("documents", "'d' + toString(i) AS id, 'doc' + toString(i) AS title, ['t' + toString(i)] AS text_unit_ids"),
        (
            "text_units",
            "'t' + toString(i) AS id, ['e0', 'e' + toString(i + 1)][..2 - i / 2] AS entity_ids, ['r0'] AS relationship_ids",
        ),
        (
            "entities",
            "'e' + toString(i) AS id, ['OAK', 'ELM', 'ASH'][i] AS title, 'TREE' AS type, ['t0'] AS text_unit_ids, i AS degree",
        ),
        (
            "relationships",
            "'r' + toString(i) AS id, 'OAK' AS source, ['ELM', 'ASH', 'ELM'][i] AS target, ['t1'] AS text_unit_ids",
        ),
        (
            "communities",
            "'c' + toString(i) AS id, i AS community, i / 2 AS level, [-1, -1, 0][i] AS parent, ['e' + toString(i)] AS entity_ids",
        ),
        ("community_reports", "'p' + toString(i) AS id, i AS community, 'about' AS summary"),
    ] {
        let path = folder.path().join(format!("{name}.parquet"));
        query(
            &format!("UNWIND [0, 1, 2] AS i RETURN {columns}, i AS human_readable_id"),
            &["--output", path.to_str().unwrap()],
        );
    }
    let said = init(&folder, 0);
    let expected = [
        "Community HAS_ENTITY Entity 3",
        "Community HAS_PARENT Community 1",
        "CommunityReport HAS_COMMUNITY Community 3",
        "Document HAS_TEXT_UNIT TextUnit 3",
        "Entity HAS_TEXT_UNIT TextUnit 3",
        "Entity RELATIONSHIPS Entity 3",
        "TextUnit HAS_ENTITY Entity 5",
    ];
    assert_eq!(rows(&folder, HOPS), expected);
    assert!(
        said.contains("`relationship_ids` looks like a key") && said.contains("a relationship has only two ends"),
        "{said}"
    );
}

#[test]
fn openflights() {
    let (folder, said) = guessed(&[
        (
            "airports.dat",
            "1,\"Oak Field\",\"Oak\",\"Namibia\",\"OAK\",\"FOAK\",-6.08,145.39,5282,10,\"U\",\"Africa/Windhoek\",\"airport\",\"Ours\"\n\
             2,\"Elm, North\",\"Elm\",\"Namibia\",\\N,\"FELM\",-5.2,145.78,20,\\N,\\N,\\N,\"airport\",\"Ours\"\n",
        ),
        (
            "airlines.dat",
            "-1,\"Unknown\",\\N,\"-\",\"N/A\",\\N,\\N,\"Y\"\n1,\"Gull Air\",\\N,\"GA\",\"GUL\",\"GULL\",\"Namibia\",\"Y\"\n",
        ),
        ("routes.dat", "GA,1,OAK,1,FELM,2,,0,CR2\r\nGA,1,FELM,2,OAK,1,Y,0,CR2 738\r\nZZ,\\N,OAK,1,XXX,\\N,,0,CR2\r\n"),
    ]);
    assert_eq!(rows(&folder, HOPS), ["Airport ROUTES Airport 2"]);
    assert_eq!(
        rows(&folder, "MATCH (:Airport {iata: 'OAK'})-->(b) RETURN b.name, b.iata IS NULL"),
        ["\"Elm, North\",true"]
    );
    assert!(said.contains("`airline_id` looks like a key"), "{said}");
}

#[test]
fn tpch() {
    let (folder, _) = guessed(&[
        ("region.tbl", "0|AFRICA|a|\n1|ASIA|b|\n"),
        ("nation.tbl", "0|KENYA|0|a|\n1|INDIA|1|b|\n2|JAPAN|1|c|\n"),
        ("supplier.tbl", "1|S1|x|2|27-1|5.5|a|\n2|S2|y|0|27-2|6.5|b|\n"),
        ("customer.tbl", "1|C1|x|1|25-1|7.5|AUTO|a|\n2|C2|y|1|25-2|8.5|AUTO|b|\n"),
        ("part.tbl", "1|p one|M1|B1|TIN|2|BOX|9.5|a|\n2|p two|M1|B1|TIN|1|BOX|9.5|b|\n"),
        ("partsupp.tbl", "1|1|2|1.5|a|\n1|2|1|2.5|b|\n2|1|2|3.5|c|\n"),
        ("orders.tbl", "1|2|O|30.25|1996-01-02|5-LOW|K1|0|a|\n2|2|O|1.50|1996-01-03|5-LOW|K1|0|b|\n"),
        (
            "lineitem.tbl",
            "1|1|2|1|2|10.25|0.04|0.02|N|O|1996-03-13|1996-02-12|1996-03-22|NONE|AIR|a|\n\
             1|2|1|2|1|20.00|0.04|0.02|N|O|1996-03-14|1996-02-12|1996-03-22|NONE|AIR|b|\n\
             2|1|1|1|1|1.50|0.04|0.02|N|O|1996-03-15|1996-02-12|1996-03-22|NONE|AIR|c|\n",
        ),
    ]);
    let expected = [
        "Customer HAS_NATION Nation 2",
        "Lineitem HAS_ORDER Order 3",
        "Lineitem HAS_PART Part 3",
        "Lineitem HAS_SUPPLIER Supplier 3",
        "Nation HAS_REGION Region 3",
        "Order HAS_CUSTOMER Customer 2",
        "Part PARTSUPP Supplier 3",
        "Supplier HAS_NATION Nation 2",
    ];
    assert_eq!(rows(&folder, HOPS), expected);
    let text = "MATCH (l:Lineitem)-->(o:Order) RETURN o.o_orderkey AS o, sum(l.l_extendedprice) ORDER BY o";
    assert_eq!(rows(&folder, text), ["1,30.25", "2,1.5"]);
}
