use datafusion_cypher_parser::ast::{ClauseKind, ExprKind, LogicalOp};
use datafusion_cypher_parser::{parse, parse_expression};
use proptest::prelude::*;

#[test]
fn valid_queries_print_as_expected_and_parse_back() {
    let mut lines =
        include_str!("valid.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    while let Some(query) = lines.next() {
        let expected = lines.next_if(|line| line.starts_with("=> ")).map_or(query, |line| &line[3..]);
        let statement = parse(query).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(statement.to_string(), expected);
        assert_eq!(parse(expected).as_ref(), Ok(&statement), "{expected}");
    }
}

#[test]
fn columns_are_named_as_written() {
    let statement = parse("RETURN cOunt( * ), (a.b) /* note */, `x y`, 1 AS one, a {.b}, a {.c}, one {.d}").unwrap();
    let ClauseKind::Return(projection) = &statement.query.parts[0][0].node else { panic!("{statement}") };
    let names: Vec<_> = projection.items.iter().map(|item| item.column_name.as_str()).collect();
    assert_eq!(names, ["cOunt( * )", "(a.b)", "x y", "one", "a", "a {.c}", "one {.d}"]);
}

#[test]
fn spans_cover_their_source() {
    let text = " é.x + 1 OR (b) OR NOT c ";
    let ExprKind::Logical(LogicalOp::Or, operands) = parse_expression(text).unwrap().node else { panic!() };
    let sources: Vec<_> = operands.iter().map(|operand| &text[operand.span.clone()]).collect();
    assert_eq!(sources, ["é.x + 1", "(b)", "NOT c"]);
}

fn expression() -> impl Strategy<Value = String> {
    let leaves = ["a", "`end`", "1", "-2.5", "'s'", "$p", "null", "NaN", "count(*)", "(a)-->(b)", "a:A|B", "a:A"];
    #[rustfmt::skip]
    let shapes = [
        "@ OR #", "@ XOR #", "@ AND #", "NOT @", "@ = #", "@ < #", "@ IN #", "@ IS NULL", "@ + #", "@ - #", "@ * #", "@ ^ #",
        "-@", "+@", "@.k", "@[#]", "@[#..]", "@:L", "[@]", "[@, #]", "{k: @}", "f(@, #)", "[x IN @ WHERE #]", "[x IN @ | #]",
        "[x IN a WHERE @ | #]", "reduce(s = 0, x IN @ | #)", "CASE @ WHEN #, 1 THEN 2 END", "[(a)--(b) WHERE @ | #]",
        "COUNT { (a WHERE @)-[WHERE #]-() }", "@ IS :: INTEGER | LIST<ANY>", "@ IS NOT :: ANY", "@ IS NORMALIZED",
        "CASE @ WHEN IS :: MAP | PATH, # THEN 2 END", "COUNT { WHEN @ THEN LET b = # FILTER b }",
    ];
    prop::sample::select(leaves.to_vec()).prop_map(String::from).prop_recursive(4, 24, 2, move |inner| {
        (prop::sample::select(shapes.to_vec()), inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replace('@', &format!("(({a}))")).replace('#', &format!("(({b}))")))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_expression_survives_printing(text in expression()) {
        let tree = parse_expression(&text).unwrap();
        let printed = tree.to_string();
        prop_assert!(parse_expression(&printed) == Ok(tree), "{}", printed);
    }

    #[test]
    fn any_text_gives_a_tree_or_an_error_inside_it(
        text in r#"(MATCH |RETURN )(\(|\)|\[|\]|\{|\}|-|>|<|\||:|,|\.|\*|'|`|\\|u|\$|a|1|0x|é|😀|\n|\r|\t| IN | WHERE |/){0,12}"#
    ) {
        match parse(&text) {
            Ok(statement) => prop_assert_eq!(parse(&statement.to_string()), Ok(statement)),
            Err(error) => prop_assert!(text.get(error.span()).is_some() && error.to_string().contains(error.message())),
        }
    }
}
