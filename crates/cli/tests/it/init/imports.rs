//! Neo4j's and Neptune's import files.

use super::{HOPS, folder_of, guessed, hops, init, rows};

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
fn types_arrays_and_several_labels() {
    let (folder, said) = guessed(&[(
        "n.csv",
        ":ID,w:float,zip:int,tags:string[],marks:int[],seen:datetime,size:int,:LABEL\n\
         a,1,007,x;y,1;2,2024-01-31T10:00:00+02:00[Europe/Kyiv],big,Tree;Old\nb,3,8,,3,,2,Tree\n",
    )]);
    let text = "MATCH (n:Tree:Old) RETURN n.w / 2, n.zip, n.tags[1], n.marks[1] + 1, n.seen.hour, n.size";
    assert_eq!(rows(&folder, text), ["0.5,7,y,3,10,big"]);
    assert!(said.contains("`size:int` is not read as integer"), "{said}");
}

#[test]
fn headers_in_their_own_files_and_ids_across_files() {
    let (folder, _) = guessed(&[
        ("Tree-header.csv", ":ID;name;:LABEL\n"),
        ("Tree-part000.csv", "1;'oak; old';Tree|Plant\n2;'elm';Tree|Plant\n"),
        ("Tree-part001.csv", "3;'ash';Tree|Plant\n"),
        ("birds_header.csv", "id:ID{label:Bird},name\n"),
        ("birds.csv", "b1,wren\nb2,jay\n"),
        ("links/header.csv", ":START_ID,:END_ID,:TYPE\n"),
        ("links/part-0.csv", "b1,1,NESTS\n1,3,NEAR\n"),
        ("links/part-1.csv", "b2,b1,CHASES\n"),
    ]);
    let text = "MATCH (a)-[r]->(b) RETURN a.name, a:Bird, type(r), b.name, b:Plant ORDER BY type(r)";
    let expected = ["jay,true,CHASES,wren,false", "oak; old,false,NEAR,ash,true", "wren,true,NESTS,oak; old,true"];
    assert_eq!(rows(&folder, text), expected);
}

#[test]
fn ids_of_several_columns() {
    let (folder, _) = guessed(&[
        ("bins.csv", "aisle:ID(Bin),shelf:ID(Bin)\n1,1\n1,2\n2,1\n"),
        ("next.csv", ":START_ID(Bin),:START_ID(Bin),:END_ID(Bin),:END_ID(Bin)\n1,2,2,1\n"),
    ]);
    assert_eq!(rows(&folder, "MATCH (a:Bin)-[:NEXT]->(b) RETURN a.aisle, a.shelf, b.aisle, b.shelf"), ["1,2,2,1"]);
}

#[test]
fn neptune_arrays_and_dates() {
    let (folder, _) = guessed(&[
        ("ports.csv", "~id,~label,names:String[],since:Date,open:Bool(single)\np,port,a\\;b;c,2024-01-31T10:00,true\n"),
        ("ships.csv", "~id,~label\ns,ship\nt,ship\n"),
        ("edges.csv", "~id,~from,~to,~label\ne1,s,p,docks\ne2,s,t,tows\n"),
    ]);
    assert_eq!(rows(&folder, HOPS), ["ship docks port 1", "ship tows ship 1"]);
    assert_eq!(rows(&folder, "MATCH (p:port) RETURN p.names[0], p.since.hour, p.open"), ["a;b,10,true"]);
}

#[test]
fn dates_among_times_and_times_in_the_zone_of_their_header() {
    let text =
        ":ID,born:Date,at:datetime{timezone:Europe/Oslo}\na,2020-01-01T10:00:00Z,2020-01-01T10:00\nb,2020-01-02,\n";
    let (folder, said) = guessed(&[("n.csv", text)]);
    assert_eq!(rows(&folder, "MATCH (n) RETURN sum(n.born.day), toString(max(n.at))"), ["3,2020-01-01T10:00:00"]);
    assert!(said.contains("not in Europe/Oslo"), "{said}");
}
