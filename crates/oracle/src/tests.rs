use std::iter::repeat_with;

use clap::Parser;
use datafusion_cypher::FastPath;

use crate::check::{Check, WRONG_ROWS};
use crate::engines::{Engines, Setting, Way};
use crate::generate::{Random, case, tables};
use crate::interpret::Graph;
use crate::{Options, Summary, run};

fn assert_agrees(arguments: &str) -> Summary {
    let mut reports = Vec::new();
    let summary = run(&Options::parse_from(arguments.split(' ')), |report| reports.push(report));
    assert!(summary.differences.is_empty(), "{}\n\n{summary}", reports.join("\n\n"));
    summary
}

#[test]
fn the_engine_agrees_with_the_interpreter() {
    assert!(assert_agrees("oracle --queries 100 --variants 4").runs >= 500);
}

#[test]
fn the_engine_agrees_on_groups_and_selectors() {
    assert!(assert_agrees("oracle --queries 20 --clauses 2 --variants 3 --paths").runs >= 60);
}

#[test]
#[cfg(feature = "distributed")]
fn workers_agree_with_the_interpreter() {
    assert!(assert_agrees("oracle --queries 30 --clauses 3 --workers").runs >= 50);
}

#[test]
fn damaged_texts_are_planned_or_refused() {
    assert!(assert_agrees("oracle --queries 60 --mutate").runs >= 100);
}

#[test]
fn a_missing_row_is_noticed() {
    let mut random = Random::new([0; 3]);
    let mut tables =
        repeat_with(|| tables(&mut random)).find(|tables| Graph::new(tables).relationships.len() > 9).unwrap();
    let graph = Graph::new(&tables);
    tables.iter_mut().find_map(|table| table.rows.pop()).unwrap();
    let mut engines = Engines::new(tables);
    let fault = (0..20).find_map(|_| {
        let (case, expected) = case(&mut random, &graph, 2);
        Check::Rows(Way::INDEXED).run(&mut engines, &graph, &case, &expected).err()
    });
    assert_eq!(fault.map(|fault| fault.kind).as_deref(), Some(WRONG_ROWS));
}

#[test]
fn generated_queries_reach_the_fast_paths() {
    let mut unreached = FastPath::ALL.to_vec();
    for number in 0..2_000 {
        if unreached.is_empty() {
            break;
        }
        let mut random = Random::new([number, 0, 0]);
        let mut engines = Engines::new(tables(&mut random));
        let (case, _) = case(&mut random, &Graph::new(&engines.tables), 3);
        let mut plan =
            |setting| engines.plan(Way { index: true, setting }, &case.query.to_string(), &case.parameters[0]).unwrap();
        // On more threads it would differ from every other plan, by its exchanges.
        let usual = plan(Setting::Inflated { threads: 1 });
        unreached.retain(|fast_path| plan(Setting::Without(*fast_path)) == usual);
    }
    assert_eq!(unreached, []);
}

#[test]
fn generated_guards_keep_zeros_away() {
    let matters = |number: &u64| {
        let mut random = Random::new([*number, 0, 0]);
        let mut engines = Engines::new(tables(&mut random));
        let (case, _) = case(&mut random, &Graph::new(&engines.tables), 2);
        let text = case.query.to_string();
        let unguarded = text.replace(" <> 0", " <> 9").replace(" = 0)", " = 9)").replace(" = 0 THEN", " = 9 THEN");
        let mut fails = || engines.rows(Way::INDEXED, &unguarded, &case.parameters[0]).err();
        unguarded != text && fails().is_some_and(|error| error.code() == "DivisionByZero")
    };
    assert_eq!((0..200).filter(matters).take(5).count(), 5);
}
