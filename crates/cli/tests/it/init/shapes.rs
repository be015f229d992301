//! Which rows are nodes, which are relationships, and what their ends are.

use super::{HOPS, PEOPLE, guessed, hops, rows};

const PAIRS: &str = "MATCH (a)-->(b) RETURN a.name, b.name ORDER BY a.name, b.name";

#[test]
fn edges_imply_their_nodes() {
    for (name, text, expected) in [
        ("transfers.csv", "id,from,to\n10,a,b\n11,a,c\n12,b,c\n", "Node TRANSFERS Node 3"),
        ("facts.tsv", "head\trelation\ttail\noak\tisa\ttree\nelm\tisa\ttree\n", "Entity isa Entity 2"),
        ("friends.csv", "user_id,friend_id\n1,2\n1,3\n", "User FRIENDS User 2"),
        ("binds.csv", "protein1,protein2,score\nP1,P2,700\nP2,P3,900\n", "Protein BINDS Protein 2"),
        ("cast.csv", "actor,film\nAda,Tides\nAda,Cairn\nBo,Tides\n", "Actor CAST Film 3"),
        (
            "rides.csv",
            "ride_id,start_time,end_time,start_station_name,start_station_id,end_station_name,end_station_id\n\
             r1,08:00,08:10,Pier,1,Hub,2\n",
            "Station RIDES Station 1",
        ),
    ] {
        assert_eq!(hops(&[(name, text)]), [expected]);
    }
}

#[test]
fn small_integers_make_no_relationship() {
    let products = ("products.csv", "productID,name\n1,a\n2,b\n3,c\n4,d\n5,e\n");
    let orders = "id,store_id,products,product_count,stars,start,end\n1,2,1,1,4,1,2\n2,2,2,2,5,2,3\n3,1,3,3,3,1,3\n";
    let (folder, said) =
        guessed(&[products, ("orders.csv", orders), ("ratings.csv", "userId,productID,stars\n1,5,4\n1,4,5\n2,5,3\n")]);
    assert_eq!(rows(&folder, HOPS), ["User RATINGS Product 3"]);
    assert!(said.contains("orders.csv: `store_id` looks like a key, but stays a property"), "{said}");
}

#[test]
fn a_role_refers_to_people_with_a_doubt() {
    let (folder, said) = guessed(&[PEOPLE, ("posts.csv", "id,author_id,reply_to\n1,3,\n2,3,1\n3,1,1\n")]);
    assert_eq!(rows(&folder, HOPS), ["Post HAS_AUTHOR Person 3", "Post REPLY_TO Post 2"]);
    assert!(said.contains("unsure: `author_id` does not name Person"), "{said}");
}

#[test]
fn ends_in_several_tables() {
    let (folder, _) = guessed(&[
        ("trees.csv", "id,name\nt1,oak\nt2,elm\n"),
        ("birds.csv", "id,name\n1,wren\n2,jay\n"),
        ("edges.csv", "source,target,type\nt1,t2,NEAR\n1,t1,NESTS\n1,2,CHASES\n"),
    ]);
    assert_eq!(rows(&folder, HOPS), ["Bird CHASES Bird 1", "Bird NESTS Tree 1", "Tree NEAR Tree 1"]);
}

#[test]
fn a_column_names_the_table_of_an_end() {
    let (folder, _) = guessed(&[
        ("trees.csv", "id,name\n1,oak\n2,elm\n"),
        ("birds.csv", "id,name\n1,wren\n2,jay\n"),
        ("edges.csv", "source,source_type,target,target_type\n1,birds,2,tree\n2,tree,1,tree\n"),
        ("photos.csv", "id,name,owner_id,owner_type\n1,blur,2,birds\n"),
    ]);
    assert_eq!(rows(&folder, PAIRS), ["blur,jay", "elm,oak", "wren,elm"]);
    assert_eq!(rows(&folder, "MATCH (b:Bird) RETURN count(*)"), ["2"]);
}

#[test]
fn lists_of_keys() {
    let tags = ("tags.csv", "id,name\n1,red\n2,old\n");
    for papers in [
        ("papers.csv", "id,name,tag_ids\n1,a,1|2\n2,b,\n3,c,2\n"),
        ("papers.csv", "id,name,tag_ids\n1,a,\"[1, 2]\"\n2,b,[]\n3,c,[2]\n"),
        ("papers.csv", "id,name,tags\n1,a,\"['red', 'old']\"\n2,b,[]\n3,c,['old']\n"),
        (
            "papers.json",
            r#"[{"id": 1, "name": "a", "tags": [1, 2], "marks": [1]}, {"id": 3, "name": "c", "tags": [2]}]"#,
        ),
    ] {
        assert_eq!(rows(&guessed(&[tags, papers]).0, PAIRS), ["a,old", "a,red", "c,old"], "{}", papers.1);
    }
}

#[test]
fn a_row_with_ends_is_a_node_if_others_refer_to_it() {
    let files = [
        ("airports.csv", "id,iata\n1,OAK\n2,ELM\n"),
        ("flights.csv", "id,origin,destination\n1,OAK,ELM\n2,ELM,OAK\n"),
        ("tickets.csv", "id,flight_id\n1,2\n"),
    ];
    assert_eq!(
        hops(&files),
        ["Flight HAS_DESTINATION Airport 2", "Flight HAS_ORIGIN Airport 2", "Ticket HAS_FLIGHT Flight 1"]
    );
}

#[test]
fn keys_of_several_columns() {
    let files = [
        ("orders.csv", "id\n1\n2\n"),
        ("lines.csv", "order_id,line_no,qty\n1,1,5\n1,2,5\n2,1,5\n"),
        ("returns.csv", "id,order_id,line_no\n1,1,2\n"),
    ];
    assert_eq!(hops(&files), ["Line HAS_ORDER Order 3", "Return HAS_LINE Line 1", "Return HAS_ORDER Order 1"]);
}

#[test]
fn partitions_and_copies() {
    let (folder, said) = guessed(&[
        PEOPLE,
        (
            "people.jsonl",
            "{\"id\":1,\"name\":\"Ada\",\"stars\":2}\n{\"id\":2,\"name\":\"Bo\",\"stars\":2}\n{\"id\":3,\"name\":\"Cy\",\"stars\":1}\n",
        ),
        ("calls/year=2023/part-0.csv", "src,dst\n1,2\n"),
        ("calls/year=2024/part-0.csv", "src,dst\n2,3\n"),
        ("mails_2023.csv", "src,dst\n1,2\n"),
        ("mails_2024.csv", "src,dst\n1,3\n"),
    ]);
    assert_eq!(rows(&folder, HOPS), ["Person CALLS Person 2", "Person MAILS Person 2"]);
    assert_eq!(rows(&folder, "MATCH ()-[r:CALLS {year: 2024}]->(b) RETURN b.name"), ["Cy"]);
    assert!(said.contains("people.jsonl is left out: it seems to be a copy of people.csv"), "{said}");
}

#[test]
fn small_integers_match_sparse_keys_by_chance_too() {
    let movies = ("movies.csv", "movieId,title\n1,a\n2,b\n3,c\n193609,d\n");
    for (header, expected) in [("userId", "User RATINGS Movie 3"), ("buyer_id", "Buyer RATINGS Movie 3")] {
        let ratings = format!("{header},movieId\n1,1\n1,193609\n2,1\n");
        assert_eq!(hops(&[movies, ("ratings.csv", &ratings)]), [expected]);
    }
    assert_eq!(hops(&[PEOPLE, ("carts.csv", "person_id,item_id\n1,1\n1,2\n2,1\n")]), ["Person CARTS Item 3"]);
}

#[test]
fn a_table_refers_to_itself_only_for_other_rows() {
    assert!(hops(&[("stops.csv", "stop_id,stop_code\n1,1\n2,2\n3,\n")]).is_empty());
    assert_eq!(hops(&[("places.csv", "id,isPartOf\n1,\n2,1\n3,1\n")]), ["Place IS_PART_OF Place 2"]);
    let papers = r#"[{"id": 1, "references": [2, 3]}, {"id": 2}, {"id": 3}]"#;
    assert_eq!(hops(&[("papers.json", papers)]), ["Paper HAS_REFERENCE Paper 2"]);
}

#[test]
fn a_node_may_list_its_children_beside_its_parent() {
    let reports = r#"[{"id": "a", "parent": -1, "children": [1, 2]}, {"id": "b", "parent": 0, "children": []}]"#;
    assert_eq!(rows(&guessed(&[("reports.json", reports)]).0, "MATCH (n:Report) RETURN count(*)"), ["2"]);
    let mails = r#"[{"id": "a", "source": "x", "target": ["y", "z"]}]"#;
    assert_eq!(hops(&[("mails.json", mails)]), ["Node MAILS Node 2"]);
}

#[test]
fn named_tables_are_likelier_ends_than_unknown_zones() {
    let files = [
        ("fares.csv", "fare_id\n1\n2\n"),
        ("routes.csv", "route_id\nA\nB\n"),
        ("rules.csv", "fare_id,route_id,origin_id,destination_id\n1,A,1,2\n1,B,2,1\n2,A,1,1\n"),
    ];
    assert_eq!(hops(&files), ["Fare RULES Route 3"]);
}

#[test]
fn parquet_without_an_extension_and_padded_months() {
    let folder = super::folder_of(&[("trees/month=01/000000_0", "")]);
    let file = folder.path().join("trees/month=01/000000_0");
    crate::query("RETURN 7 AS id", &["--format=parquet", "--output", file.to_str().unwrap()]);
    super::init(&folder, 0);
    assert_eq!(rows(&folder, "MATCH (n:Tree {month: 1}) RETURN n.id"), ["7"]);
}
