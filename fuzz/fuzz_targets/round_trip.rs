//! What must hold for every text.

use std::fmt::{Debug, Display};

use datafusion_cypher_parser::{ParseError, ParseErrorKind, parse, parse_expression};

/// Panics unless `text` gives a tree that survives printing, or an error that points into it.
pub fn check(text: &str) {
    check_with(parse, text);
    check_with(parse_expression, text);
}

fn check_with<Tree: Debug + Display + PartialEq>(parse: fn(&str) -> Result<Tree, ParseError>, text: &str) {
    match parse(text) {
        Ok(tree) => {
            let printed = tree.to_string();
            match parse(&printed) {
                Ok(again) => assert!(again == tree, "{text:?} printed as {printed:?}, which means {again}"),
                // The printer's brackets can take a tree at the limit past it.
                Err(error) if error.kind() == ParseErrorKind::LimitExceeded => {}
                Err(error) => panic!("{text:?} printed as {printed:?}, which fails: {error}"),
            }
        }
        Err(error) => {
            assert!(text.get(error.span()).is_some(), "{text:?} has no bytes {:?}", error.span());
            assert!(error.to_string().contains(error.message()));
        }
    }
}
