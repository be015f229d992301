use datafusion_cypher_parser::parse;

#[test]
fn errors_have_a_code_and_point_at_their_cause() {
    for (query, code, cause) in [
        ("", "UnexpectedSyntax", ""),
        ("MATCH (n) RETRUN n", "UnexpectedSyntax", "RETRUN"),
        ("MATCH (n) WHERE RETURN n", "UnexpectedSyntax", "RETURN"),
        ("MATCH n RETURN 1", "UnexpectedSyntax", "n"),
        ("MATCH (a)(b) RETURN 1", "UnexpectedSyntax", "("),
        ("MATCH (a:A:B|C) RETURN 1", "UnexpectedSyntax", ":A:B|C"),
        ("MATCH ()-[:A:B]-() RETURN 1", "UnexpectedSyntax", ":"),
        ("RETURN 1 MATCH (n)", "UnexpectedSyntax", "MATCH"),
        ("RETURN 1; RETURN 2", "UnexpectedSyntax", "RETURN"),
        ("RETURN [1, ]", "UnexpectedSyntax", "]"),
        ("RETURN {2b: 1}", "UnexpectedSyntax", "2b"),
        ("RETURN 'open", "UnexpectedSyntax", "'"),
        ("RETURN `open", "UnexpectedSyntax", "`"),
        ("RETURN 1 /* open", "UnexpectedSyntax", "/"),
        ("RETURN all(x IN xs)", "UnexpectedSyntax", ")"),
        ("CALL p() YIELD * RETURN 1", "UnexpectedSyntax", "CALL p() YIELD *"),
        ("SHOW USERS", "UnexpectedSyntax", "USERS"),
        ("SHOW UNIQUE INDEXES", "UnexpectedSyntax", "UNIQUE"),
        ("SHOW INDEXES RETURN name", "UnexpectedSyntax", "RETURN"),
        ("RETURN 12ab", "InvalidNumberLiteral", "12ab"),
        ("RETURN 0o8", "InvalidNumberLiteral", "0o8"),
        ("RETURN 017", "InvalidNumberLiteral", "017"),
        ("RETURN 1 - 9223372036854775808", "IntegerOverflow", "9223372036854775808"),
        ("RETURN 1e400", "FloatingPointOverflow", "1e400"),
        (r"RETURN '\uD83D'", "InvalidUnicodeLiteral", r"'\uD83D'"),
        ("RETURN “a”", "InvalidUnicodeCharacter", "“"),
        ("MATCH ()-[:R 1..2]-() RETURN 1", "InvalidRelationshipPattern", "1"),
        ("MATCH ()-[*1..$n]-() RETURN 1", "InvalidRelationshipPattern", "$n"),
        ("MATCH ()-[*]-+() RETURN 1", "InvalidRelationshipPattern", "-[*]-+"),
        ("RETURN 1 UNION RETURN 1 UNION ALL RETURN 1", "InvalidClauseComposition", "UNION"),
        ("RETURN COUNT { CREATE () }", "InvalidClauseComposition", "CREATE ()"),
    ] {
        let error = parse(query).expect_err(query);
        assert_eq!((error.code(), &query[error.span()]), (code, cause), "{error}");
    }
}

#[test]
fn an_error_shows_its_line_with_a_caret() {
    let error = parse("MATCH (n)\r\nWHERE n.é = = 1\r\nRETURN n").unwrap_err();
    let expected = "\
expected an expression, found `=` (line 2, column 13)
  |
2 | WHERE n.é = = 1
  |             ^";
    assert_eq!(error.to_string(), expected);
}
