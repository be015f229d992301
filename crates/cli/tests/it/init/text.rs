//! The options that `init` writes for text files.

use super::{guessed, rows};

#[test]
fn a_header_is_told_from_data() {
    for (name, text, count) in [
        ("t.csv", "1,oak\n2,elm\n3,ash\n", "3"),
        ("t.csv", "t1,oak\nt2,elm\n", "2"),
        ("t.csv", "tree,leaf\noak,lobed\nelm,toothed\n", "2"),
        ("t.csv", "country,2019,2020\nPeru,1.5,2.5\n", "1"),
        ("t.csv", "#,name\n1,oak\n", "1"),
        ("t.csv", ",name\n0,oak\n1,elm\n", "2"),
        ("t.csv", "Trees, by height\nid,name,height\n1,oak,30\n2,elm,20\n", "2"),
        ("t.csv", "# made today\nid,name\n1,oak\n# more\n2,elm\n", "2"),
        ("t.tsv", "id\ttitle\n1\t\"Tides\n2\tCairn\n3\tGull\" again\n", "3"),
        ("t.csv", "id|title\n1|\"Tides\n2|Cairn\n3|Gull\" again\n", "3"),
        ("t.cyjs", "{\n \"nodes\": [\n{\"id\": 1},\n{\"id\": 2}\n]\n}", "2"),
        ("agency.txt", "agency_name,agency_url,agency_timezone\nCoast,http://x,Europe/Oslo\n", "1"),
        ("train.tsv", "cell\tpart_of\tphysical_object\ngene\tisa\tthing\n", "4"),
        ("log.csv", "level,took\n1.5,2.5\n1.5,2.5\n", "2"),
    ] {
        assert_eq!(rows(&guessed(&[(name, text)]).0, "MATCH (n) RETURN count(*)"), [count], "{text}");
    }
}

#[test]
fn null_markers_spare_a_code() {
    let (folder, said) =
        guessed(&[("t.csv", "code,area,host\nNA,825,10.0.0.1\nPE,NA,192.168.100.200\nFR,NULL,10.0.0.2\n")]);
    assert_eq!(rows(&folder, "MATCH (n) WHERE n.area > 5 RETURN n.code"), ["NA"]);
    assert!(!said.contains("warning"), "{said}");
}

#[test]
fn doubtful_cells_are_named() {
    let (folder, said) = guessed(&[("t.csv", "id,v,h\noak,\"1,2\",9\nelm,\"3,10\",10\nTotal,,19\n")]);
    assert_eq!(rows(&folder, "MATCH (n {id: 'elm'}) RETURN n.v"), ["\"3,10\""]);
    assert!(said.contains("decimal commas") && said.contains("\"Total\""), "{said}");
}

#[test]
fn times_in_json_are_declared() {
    let text = r#"[{"id": 1, "at": "2024-01-01T10:00:00+02:00"}, {"id": 2, "at": "2024-01-01T09:00:00Z"}]"#;
    assert_eq!(rows(&guessed(&[("t.json", text)]).0, "MATCH (n) RETURN n.id ORDER BY n.at"), ["1", "2"]);
}

#[test]
fn a_cell_may_list_labels() {
    let (folder, _) = guessed(&[("t.csv", "id,labels\n1,Tree;Old\n2,Tree\n")]);
    assert_eq!(rows(&folder, "MATCH (n:Tree) RETURN n.id, n:Old ORDER BY n.id"), ["1,true", "2,false"]);
}

#[test]
fn ids_that_are_written_as_floats_are_integers() {
    let text = r#"{"nodes": [{"id": 1.0}, {"id": 2.0}], "links": [{"source": 1.0, "target": 2.0}]}"#;
    assert_eq!(rows(&guessed(&[("t.json", text)]).0, "MATCH (a)-->(b) RETURN a.id, b.id"), ["1,2"]);
}
