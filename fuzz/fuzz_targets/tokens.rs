//! Each byte stands for a token or a phrase, so that mutations reach deep into the grammar.

#![no_main]

use std::sync::LazyLock;

const WORDS: &str = "MATCH OPTIONAL WHERE WITH RETURN DISTINCT AS ORDER~BY DESC SKIP LIMIT UNWIND CALL YIELD UNION ALL \
    EXPLAIN CREATE MERGE SET REMOVE DELETE FOREACH ON LOAD~CSV FROM AND OR XOR NOT IN IS NULL STARTS~WITH CONTAINS CASE \
    WHEN THEN ELSE END EXISTS COUNT COLLECT ANY NONE SINGLE reduce SHORTEST GROUPS PATHS shortestPath allShortestPaths \
    true NaN a b `a~b` `end` `not` `` $p $0 0 1 1.5 .5 1e9 0x1F 9223372036854775808 's' '\\n' ( ) [ ] { } , . .. : :: ; \
    | || & ! % * + - / ^ = <> < <= > >= += -> <- -- (a) (a)-->(b) -[ ]-> count(*) {k:1} {1,2} [a~IN~b f( RETURN~1";

static TOKENS: LazyLock<Vec<String>> =
    LazyLock::new(|| WORDS.split_whitespace().map(|word| word.replace('~', " ")).collect());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let tokens: Vec<&str> = bytes.iter().map(|byte| TOKENS[usize::from(*byte) % TOKENS.len()].as_str()).collect();
    datafusion_cypher_fuzz::check(&tokens.join(" "));
});
