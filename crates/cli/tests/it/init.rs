//! `init` on folders of files, judged by the answers of the graph that it writes.

use std::fs;

use tempfile::{TempDir, tempdir};

use crate::{RAILWAY, query, run};

const PEOPLE: (&str, &str) = ("people.csv", "id,name,stars\n1,Ada,2\n2,Bo,2\n3,Cy,1\n");
const HOPS: &str = "MATCH (a)-[r]->(b) WITH labels(a)[0] + ' ' + type(r) + ' ' + labels(b)[0] AS hop, count(*) AS n \
    RETURN hop + ' ' + toString(n) AS line ORDER BY line";

fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn init(folder: &TempDir, status: i32) -> String {
    run(&["init", folder.path().to_str().unwrap()], status).1
}

fn rows(folder: &TempDir, text: &str) -> Vec<String> {
    let (csv, _) = run(&["query", folder.path().join("graph.toml").to_str().unwrap(), text, "--format=csv"], 0);
    csv.lines().skip(1).map(str::to_owned).collect()
}

fn hops(files: &[(&str, &str)]) -> Vec<String> {
    let folder = folder_of(files);
    init(&folder, 0);
    rows(&folder, HOPS)
}

#[test]
fn the_example_is_guessed_from_its_files() {
    let texts = ["sights.csv", "stations.csv", "towns.csv", "tracks.csv"]
        .map(|name| (name, fs::read_to_string(RAILWAY.replace("graph.toml", name)).unwrap()));
    let files = texts.each_ref().map(|(name, text)| (*name, text.as_str()));
    assert_eq!(hops(&files), ["Sight HAS_STATION Station 7", "Station HAS_TOWN Town 10", "Station TRACKS Station 11"]);
}

#[test]
fn names_decide_between_tables_with_the_same_keys() {
    let files = [
        PEOPLE,
        ("cities.csv", "Cities of the survey\n\nid;name\n1;Oslo\n2;Rome\n3;Lima\n"),
        ("person_visited_city.tsv", "src\tdst\n1\t2\n1\t3\n"),
        ("lives_in.csv", "person_id,city_id\n1,1\n2,\n3,2.0\n"),
        ("staff.jsonl", "{\"id\": 1}\n{\"id\": 2, \"manager_id\": 1}\n{\"id\": 3, \"manager_id\": 1}\n"),
    ];
    assert_eq!(hops(&files), ["Person LIVES_IN City 2", "Person VISITED City 2", "Staff HAS_MANAGER Staff 2"]);
}

#[test]
fn neo4j_headers() {
    let folder = folder_of(&[
        ("nodes/a.csv", "id:ID(Actor),name,born:int,x:IGNORE\n1,Ada,1950,?\n2,Bo,1960,?\n"),
        ("nodes/m.csv", ":ID(Film),title:string,:LABEL\n1,Tides,Short\n2,Cairn,Short\n"),
        ("links/r.csv", ":START_ID(Actor),role,:END_ID(Film),:TYPE\n1,Keeper,2,ACTED_IN\n"),
    ]);
    init(&folder, 0);
    let text = "MATCH (a:Actor)-[r:ACTED_IN]->(f:Film:Short) RETURN a.id, a.born, size(keys(a)), r.role, f.title";
    assert_eq!(rows(&folder, text), ["1,1950,3,Keeper,Cairn"]);
}

#[test]
fn neptune_headers() {
    let files = [
        ("vertices.csv", "~id,~label,name:String\na,port,Oslo\nb,ship,Gull\n"),
        ("edges.csv", "~id,~from,~to,~label,days:Int\ne1,b,a,docks,3\n"),
    ];
    assert_eq!(hops(&files), ["ship docks port 1"]);
}

#[test]
fn typed_files_and_folders_of_parts() {
    let folder = folder_of(&[("knows/part-0.csv", "from,to\n1,2\n"), ("knows/part-1.csv", "from,to\n2,3\n")]);
    for (name, text) in [
        ("people.parquet", "UNWIND [1, 2, 3] AS id RETURN 0.5 AS weight, id"),
        ("pets.arrow", "UNWIND [7, 8] AS id RETURN id, 3 AS personId"),
    ] {
        query(text, &["--output", folder.path().join(name).to_str().unwrap()]);
    }
    init(&folder, 0);
    assert_eq!(rows(&folder, HOPS), ["Person KNOWS Person 2", "Pet HAS_PERSON Person 2"]);
}

#[test]
fn it_says_what_it_left_out_and_what_it_doubts() {
    let knows = ("knows.csv", "from_person,to_person\n1,2\n2,404\n");
    let folder = folder_of(&[PEOPLE, knows, ("far.csv", "src,dst\n8,9\n"), ("bro\nken.parquet", "?")]);
    let said = init(&folder, 0);
    for expected in ["far.csv is left out: no table has", "ken.parquet is left out", "unsure: about 50%", "404"] {
        assert!(said.contains(expected), "{said}");
    }
    assert_eq!(rows(&folder, HOPS), ["Person KNOWS Person 1"]);
}

#[test]
fn it_overwrites_nothing() {
    let folder = folder_of(&[PEOPLE, ("graph.toml", "mine")]);
    assert!(init(&folder, 1).contains("exists already"));
    assert!(run(&["init", folder.path().to_str().unwrap(), "--dry-run"], 0).0.contains("name = \"Person\""));
    assert_eq!(fs::read_to_string(folder.path().join("graph.toml")).unwrap(), "mine");
    assert!(init(&folder_of(&[]), 1).contains("has no Parquet"));
}
