//! Damaged query texts. The engine may refuse them, but never with a panic or an internal error.

use std::sync::LazyLock;

use datafusion_cypher::ErrorKind;
use itertools::Itertools;
use regex::Regex;

use crate::check::{Case, Fault};
use crate::engines::{Engines, Way};
use crate::generate::Random;
use crate::shrink::shrink;

const MUTANTS_A_QUERY: usize = 20;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+\.\d+|\$?\w+|'[^']*'|\.\.|<>|<=|>=|=~|\S").expect("a valid pattern"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[a-z]\d+$").expect("a valid pattern"));

/// What replaces a value. `@` is a variable of the query.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "@", "null", "[]", "{}", "[null]", "[[]]", "1.5", "-1", "9223372036854775807", "'a'", "true", "$p0", "[1, 'a']", "[@]",
    "[@, @]", "{a: @}", "{a: @}.a", "@.x", "@.nothing", "@[0]", "@[@]", "@['x']", "@[1..]", "@{.*}", "@{.x, @}", "-@", "@ + @",
    "@ / 0", "@ % @", "@ ^ @", "@ IN @", "@ = @", "@ < @", "@ =~ @", "(@:A)", "count(*)", "count(@)", "collect(@)", "sum(@)",
    "max(@)", "avg(DISTINCT @)", "stDev(@)", "percentileDisc(@, 0.5)", "rand()", "date()", "duration({days: @})", "id(@)",
    "elementId(@)", "labels(@)", "keys(@)", "properties(@)", "type(@)", "nodes(@)", "size(@)", "head(@)", "tail(@)",
    "reverse(@)", "toString(@)", "toInteger(@)", "range(1, @)", "coalesce(@, @)", "startNode(@)", "exists((@)--())",
    "CASE @ WHEN @ THEN @ END", "CASE WHEN true THEN @ ELSE @ END", "[z IN @ | z]", "[z IN [@, @] | z.x]", "[(@)--(z) | z]",
    "single(z IN @ WHERE z = @)", "reduce(y = @, z IN [@] | z)", "reduce(y = @, z IN [1] | y.x)", "COUNT { (@)--() }",
    "EXISTS { RETURN @ }", "COLLECT { UNWIND @ AS z RETURN z }", "shortestPath((@)-[*]-(@))",
];

/// What goes before a clause.
#[rustfmt::skip]
const CLAUSES: &[&str] = &[
    "WITH *", "WITH DISTINCT *", "WITH * LIMIT 0", "WITH * SKIP 1", "WITH * ORDER BY @", "WITH * WHERE @", "WITH * WHERE false",
    "WITH *, count(*) AS c", "WITH @ AS @", "WITH *, null AS @", "WITH *, [@, 1][0] AS z MATCH (z)--()", "UNWIND @ AS z",
    "UNWIND [] AS z", "UNWIND [@, @] AS z MATCH (z)", "MATCH (@)", "MATCH (@:Nothing)", "MATCH (@)-[:NOTHING*0..]-(z)",
    "MATCH ()-[@]-()", "MATCH ()-[@*]->()", "MATCH (@:!A&%)", "MATCH (@)-[z WHERE z.x = @]->{1,2}()", "OPTIONAL MATCH (@)",
    "OPTIONAL MATCH z = (@)-[*0]-(@)", "MATCH z = ANY SHORTEST (@)--+(@)", "MATCH z = SHORTEST 2 (@)-->*()",
    "MATCH (@) ((y)-[z]->()){1,3} (@)", "CALL (*) { RETURN @ AS z }", "CALL () { RETURN 1 AS z UNION RETURN 'a' AS z }",
    "CALL db.labels() YIELD label", "RETURN * UNION", "OPTIONAL",
];

pub fn mutants(random: &mut Random, case: &Case) -> Vec<(Way, String)> {
    let original = tokens(&case.query.to_string());
    let variables: Vec<String> = original.iter().filter(|token| VARIABLE.is_match(token)).cloned().collect();
    let mutant = |_| {
        let mut tokens = original.clone();
        for _ in 0..random.pick(&[1, 1, 2, 3]) {
            mutate(random, &mut tokens, &variables);
        }
        (random.pick(&[Way::INDEXED, Way::JOINS]), tokens.join(" "))
    };
    (0..MUTANTS_A_QUERY).map(mutant).collect()
}

fn mutate(random: &mut Random, tokens: &mut [String], variables: &[String]) {
    let is_value = |token: &String| {
        VARIABLE.is_match(token) || token.starts_with(|first: char| first.is_ascii_digit() || "'$".contains(first))
    };
    let is_clause = |token: &String| ["MATCH", "WITH", "RETURN", "UNWIND", "CALL"].contains(&token.as_str());
    let (places, replacement): (Vec<usize>, String) = match random.below(10) {
        0..5 => (
            (1..tokens.len()).filter(|at| is_value(&tokens[*at]) && tokens[at - 1] != "AS").collect(),
            random.pick(VALUES).into(),
        ),
        5..7 => (tokens.iter().positions(|token| VARIABLE.is_match(token)).collect(), "@".into()),
        7..9 => (tokens.iter().positions(is_clause).collect(), format!("{} #", random.pick(CLAUSES))),
        _ => ((0..tokens.len()).collect(), if random.percent(50) { random.pick(tokens) } else { String::new() }),
    };
    let Some(place) = random.try_pick(&places) else { return };
    let pieces = replacement.split('@').map(String::from);
    let filled: String =
        Itertools::intersperse_with(pieces, || random.try_pick(variables).unwrap_or_default()).collect();
    tokens[place] = filled.replace('#', &tokens[place]);
}

/// Whether the text has a plan.
pub fn plan(engines: &mut Engines, way: Way, text: &str, case: &Case) -> Result<bool, Fault> {
    match engines.plan(way, text, &case.parameters[0]) {
        Err(error) if matches!(error.kind(), ErrorKind::Internal | ErrorKind::Timeout) => Err(error.into()),
        outcome => Ok(outcome.is_ok()),
    }
}

pub fn shrunk(engines: &mut Engines, way: Way, text: &str, case: &Case, fault: &Fault) -> String {
    let mut tokens = tokens(text);
    let mut fails =
        |tokens: &Vec<String>| plan(engines, way, &tokens.join(" "), case).is_err_and(|found| found.kind == fault.kind);
    while shrink(&mut tokens, |editor, tokens| editor.remove_stretch(tokens, (1..=40).rev()), &mut fails) {}
    tokens.join(" ")
}

fn tokens(text: &str) -> Vec<String> {
    TOKEN.find_iter(text).map(|token| token.as_str().to_owned()).collect()
}
