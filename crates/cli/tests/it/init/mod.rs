//! `init` on folders of files, judged by the answers of the graph that it writes.

mod data_sets;
mod imports;
mod shapes;
mod text;

use std::fs;
use std::io::Read;

use tempfile::{TempDir, tempdir};

use crate::{RAILWAY, query, run};

const PEOPLE: (&str, &str) = ("people.csv", "id,name,stars\n1,Ada,2\n2,Bo,2\n3,Cy,1\n");
const HOPS: &str = "MATCH (a)-[r]->(b) WITH labels(a)[0] + ' ' + type(r) + ' ' + labels(b)[0] AS hop, count(*) AS n \
    RETURN hop + ' ' + toString(n) AS line ORDER BY line";

fn folder_of(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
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

fn hops(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<String> {
    let folder = folder_of(files);
    init(&folder, 0);
    rows(&folder, HOPS)
}

/// The folder after `init`, and what it said.
fn guessed(files: &[(&str, impl AsRef<[u8]>)]) -> (TempDir, String) {
    let folder = folder_of(files);
    let said = init(&folder, 0);
    (folder, said)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(text.as_bytes(), flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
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
    let folder = folder_of(&[
        PEOPLE,
        knows,
        ("far.csv", "src,dst\n8,9\n"),
        ("bro\nken.parquet", "?"),
        ("notes.txt", "Some notes on\nthe people\n"),
        ("old.xlsx", "?"),
    ]);
    let said = init(&folder, 0);
    for expected in [
        "unsure: no table has these values",
        "notes.txt is left out",
        "old.xlsx is left out",
        "ken.parquet is left out",
        "unsure: about 50%",
        "404",
    ] {
        assert!(said.contains(expected), "{said}");
    }
    assert_eq!(rows(&folder, HOPS), ["Node FAR Node 1", "Person KNOWS Person 1"]);
}

#[test]
fn it_overwrites_nothing() {
    let folder = folder_of(&[PEOPLE, ("graph.toml", "mine")]);
    assert!(init(&folder, 1).contains("exists already"));
    assert!(run(&["init", folder.path().to_str().unwrap(), "--dry-run"], 0).0.contains("name = \"Person\""));
    assert_eq!(fs::read_to_string(folder.path().join("graph.toml")).unwrap(), "mine");
    assert!(init(&folder_of(&[] as &[(&str, &str)]), 1).contains("has no Parquet"));
}
