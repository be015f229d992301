//! Small graphs with everything awkward in them.

use arrow::datatypes::DataType;

use super::Random;
use crate::tables::{KEY, KIND, Role, SOURCE, TARGET, Table};
use crate::value::Value;

pub(super) const LABELS: &[&str] = &["A", "B", "C"];
pub(super) const TYPES: &[&str] = &["R", "S", "T"];
pub(super) const STRINGS: &[&str] = &["", "a", "ab", "b", "a string too long to be inlined"];
/// A node's number, which no other node has. Keys repeat between tables.
pub(super) const UNIQUE: &str = "u";

pub fn tables(random: &mut Random) -> Vec<Table> {
    // Dense graphs are what makes the planner count, merge and cut rows.
    let (most_nodes, most_relationships) = random.pick(&[(3, 5), (5, 8), (5, 14), (8, 12), (4, 24), (12, 30)]);
    let node_tables = random.pick(&[1, 1, 2, 2, 2, 3, 4]);
    let nodes: Vec<Table> = (0..node_tables).map(|number| node_table(random, number, most_nodes)).collect();
    let relationship_tables = node_tables + random.below(3);
    let relationships =
        (0..relationship_tables).map(|number| relationship_table(random, number, &nodes, most_relationships));
    let relationships: Vec<Table> = relationships.collect();
    [nodes, relationships].concat()
}

fn node_table(random: &mut Random, number: usize, most_rows: usize) -> Table {
    let mut labels = vec![LABELS[number % LABELS.len()]];
    labels.extend(random.subset(LABELS, 15).into_iter().filter(|label| *label != LABELS[number % LABELS.len()]));
    if random.percent(5) {
        labels.clear();
    }
    let key_type = random.pick(&[DataType::Int64, DataType::Int64, DataType::Int64, DataType::Int32, DataType::Utf8]);
    let rows = row_count(random, most_rows);
    let mut table = Table { name: format!("N{number}"), role: Role::Nodes { labels }, columns: Vec::new(), rows };
    let (stride, count) = (random.pick(&[1, 1, 1, 1000]), table.rows.len());
    let mut keys: Vec<usize> = (0..count).map(|row| if row < 3 { row } else { row * stride }).collect();
    add_column(&mut table, KEY, key_type.clone(), |_| key(keys.swap_remove(random.below(keys.len())), &key_type));
    add_column(&mut table, UNIQUE, DataType::Int64, |row| Value::count(row * 4 + number));
    if random.percent(20) {
        add_column(&mut table, KIND, DataType::Utf8, |_| or_null(random, 20, |random| text(random.pick(LABELS))));
    }
    add_properties(random, &mut table);
    table
}

fn relationship_table(random: &mut Random, number: usize, nodes: &[Table], most_rows: usize) -> Table {
    let source = &nodes[number % nodes.len()];
    let target = if random.percent(35) { source } else { &nodes[random.below(nodes.len())] };
    let usual_type = if random.percent(75) { TYPES[number % TYPES.len()] } else { TYPES[0] };
    let own_type = random.percent(80).then_some(usual_type);
    let role = Role::Relationships { own_type, source: source.name.clone(), target: target.name.clone() };
    let mut table = Table { name: format!("E{number}"), role, columns: Vec::new(), rows: row_count(random, most_rows) };
    let is_functional = random.percent(20);
    let (to_hub, broken) = (random.pick(&[0, 0, 50]), random.pick(&[0, 0, 8]));
    for (column, end) in [(SOURCE, source), (TARGET, target)] {
        let key_type = &end.columns[0].1;
        let other_type = if key_type.is_integer() { DataType::Int32 } else { DataType::Utf8View };
        let data_type = if random.percent(20) { other_type } else { key_type.clone() };
        add_column(&mut table, column, data_type, |row| {
            let node = match column {
                SOURCE if is_functional => row,
                _ if random.percent(to_hub) => 0,
                _ => random.below(end.rows.len().max(1)),
            };
            let known = end.rows.get(node).filter(|_| !random.percent(broken));
            known.map_or_else(|| or_null(random, 50, |_| key(77, key_type)), |node| node[0].clone())
        });
    }
    if random.percent(40) {
        let key_type = random.pick(&[DataType::Int64, DataType::Int64, DataType::Utf8]);
        add_column(&mut table, KEY, key_type.clone(), |row| key(row, &key_type));
    }
    if own_type.is_none() {
        add_column(&mut table, KIND, DataType::Utf8, |_| text(random.pick(TYPES)));
    }
    if random.percent(85) {
        add_properties(random, &mut table);
    }
    table
}

fn row_count(random: &mut Random, most: usize) -> Vec<Vec<Value>> {
    vec![Vec::new(); if random.percent(6) { 0 } else { most - random.below(most * 2 / 3) }]
}

fn add_properties(random: &mut Random, table: &mut Table) {
    let nulls = random.pick(&[0, 15, 15, 40]);
    if random.percent(92) {
        let data_type = random.pick(&[DataType::Int64, DataType::Int64, DataType::Int16]);
        add_column(table, "x", data_type, |_| or_null(random, nulls, |random| Value::count(random.below(4))));
    }
    if random.percent(80) {
        let data_type = random.pick(&[DataType::Utf8, DataType::Utf8, DataType::Utf8View]);
        add_column(table, "s", data_type, |_| or_null(random, nulls, |random| text(random.pick(STRINGS))));
    }
    if random.percent(70) {
        add_column(table, "b", DataType::Boolean, |_| {
            or_null(random, nulls, |random| Value::Boolean(random.percent(60)))
        });
    }
}

fn add_column(table: &mut Table, name: &'static str, data_type: DataType, mut cell: impl FnMut(usize) -> Value) {
    table.columns.push((name, data_type));
    table.rows.iter_mut().enumerate().for_each(|(number, row)| row.push(cell(number)));
}

fn or_null(random: &mut Random, chance: usize, value: impl FnOnce(&mut Random) -> Value) -> Value {
    if random.percent(chance) { Value::Null } else { value(random) }
}

/// String keys look like numbers, to catch an engine that converts between the two.
fn key(number: usize, data_type: &DataType) -> Value {
    if data_type.is_integer() { Value::count(number) } else { Value::String(number.to_string()) }
}

pub(super) fn text(text: &str) -> Value {
    Value::String(text.to_owned())
}
