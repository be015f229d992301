use datafusion_cypher_parser::{MAX_LENGTH, MAX_NESTING, ParseErrorKind, parse};

/// The text before the nest, what opens a level, the core, and what closes a level.
const NESTS: &[[&str; 4]] = &[
    ["RETURN ", "(", "1", ")"],
    ["RETURN ", "[", "1", "]"],
    ["RETURN ", "{k: ", "1", "}"],
    ["RETURN ", "m {k: ", "1", "}"],
    ["RETURN ", "f(", "1", ")"],
    ["RETURN ", "NOT ", "a", ""],
    ["RETURN ", "-", "a", ""],
    ["RETURN ", "", "a", ".k"],
    ["RETURN ", "", "a", " IS NULL"],
    ["RETURN ", "a[", "1", "]"],
    ["RETURN ", "(", "a", ".k.k.k + 1)"],
    ["RETURN ", "1 + (", "1", ")"],
    ["RETURN ", "CASE WHEN ", "a", " THEN 1 END"],
    ["RETURN ", "CASE a WHEN ", "a", " THEN 1 END"],
    ["RETURN ", "[x IN xs WHERE ", "a", "]"],
    ["RETURN ", "any(x IN ", "a", " WHERE x)"],
    ["RETURN ", "reduce(s = 0, x IN xs | ", "a", ")"],
    ["RETURN ", "[(a)-->(b) | ", "a", "]"],
    ["RETURN ", "(a)-[r WHERE ", "a", "]->(b)"],
    ["RETURN ", "(a {k: ", "a", "})-->(b)"],
    ["RETURN ", "COUNT { RETURN ", "1", " }"],
    ["RETURN ", "EXISTS { (a)-[r WHERE ", "a", "]-() }"],
    ["RETURN n:", "!", "A", ""],
    ["RETURN n:", "(A|B&", "A", ")"],
    ["MATCH ", "(", "(a)", ")"],
    ["", "CALL { ", "RETURN 1", " }"],
    ["", "{ ", "RETURN 1", " }"],
    ["", "WHEN a THEN { ", "RETURN 1", " }"],
    ["", "{ ", "RETURN 1", " NEXT RETURN 1 }"],
    ["RETURN a :: ", "LIST<", "ANY", ">"],
    ["RETURN a :: ", "", "ANY", " LIST"],
    ["RETURN ", "", "a", " IS NOT A"],
    ["RETURN ", "trim(BOTH FROM ", "a", ")"],
    ["", "FOREACH (x IN xs | ", "CREATE ()", ")"],
];

#[test]
fn the_deepest_trees_fit_a_small_stack() {
    let check = || {
        for [before, open, core, close] in NESTS {
            let nest = |depth| format!("{before}{}{core}{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(parse(&nest(20_000)).unwrap_err().kind(), ParseErrorKind::LimitExceeded, "{}", nest(1));
            let (depth, deepest) = (0..MAX_NESTING).rev().find_map(|n| Some((n, parse(&nest(n)).ok()?))).unwrap();
            assert!(depth >= MAX_NESTING / 6, "{} nests only {depth} deep", nest(1));
            assert_eq!(deepest.clone().to_string(), deepest.to_string());
            assert!(deepest.clone() == deepest && format!("{deepest:?}").starts_with("Statement"));
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn long_chains_are_flat() {
    for (before, item, after) in [
        ("RETURN ", "n.x = 1 OR ", "false"),
        ("RETURN ", "1 + 2 * 3 - ", "0"),
        ("RETURN ", "1 < ", "2"),
        ("RETURN [", "[x IN a | x], ", "0]"),
        ("MATCH ", "(a)-->", "(b)"),
        ("", "RETURN 1 UNION ", "RETURN 1"),
        ("", "RETURN 1 NEXT ", "RETURN 1"),
    ] {
        let text = format!("{before}{}{after}", item.repeat(20_000));
        assert!(parse(&text).unwrap().to_string() == text, "{item}");
    }
}

#[test]
fn an_overlong_text_is_refused() {
    let error = parse(&format!("RETURN '{}'", "é".repeat(MAX_LENGTH / 2))).unwrap_err();
    assert_eq!(error.kind(), ParseErrorKind::LimitExceeded);
}
