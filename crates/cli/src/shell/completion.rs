//! What Tab offers.

use std::collections::BTreeSet;

use datafusion_cypher::{GraphDescription, Parameters};

use super::session::COMMANDS;
use super::tokens::{Kind, Token, tokens};

pub const KEYWORDS: &str = "AND AS ASC BY CALL CASE CONTAINS DESC DISTINCT ELSE END ENDS EXISTS EXPLAIN FALSE IN IS \
    LIMIT MATCH NOT NULL OPTIONAL OR ORDER PROFILE RETURN SKIP STARTS THEN TRUE UNION UNWIND WHEN WHERE WITH XOR YIELD";
const PATH_FUNCTIONS: [&str; 2] = ["allShortestPaths", "shortestPath"];

/// A graph's names, as a query has to write them.
#[derive(Debug, Default)]
pub struct Names {
    labels: Vec<String>,
    types: Vec<String>,
    properties: Vec<String>,
    parameters: Vec<String>,
}

impl Names {
    pub fn new(description: &GraphDescription, parameters: &Parameters) -> Self {
        let (nodes, relationships) = (description.nodes.iter(), description.relationships.iter());
        let properties = nodes.clone().map(|node| &node.properties);
        let properties = properties.chain(relationships.clone().map(|set| &set.properties));
        Self {
            labels: nodes.flat_map(|node| node.labels.iter().chain(&node.column_labels)).map(quoted).collect(),
            types: relationships.map(|set| quoted(&set.relationship_type)).collect(),
            properties: properties.flat_map(|properties| properties.keys()).map(quoted).collect(),
            parameters: parameters.keys().map(|name| format!("${}", quoted(name))).collect(),
        }
    }

    /// Where the word at the end of `typed` starts, and what may replace it.
    pub fn complete(&self, typed: &str) -> (usize, Vec<String>) {
        let mut before: Vec<_> = tokens(typed).collect();
        let word = before.pop_if(|last| !matches!(last.kind, Kind::Space | Kind::Symbol));
        let mut start = word.map_or(typed.len(), |word| word.start);
        before.retain(|token| !token.is_blank());
        let previous = before.last().map(|token| token.text);
        let names = match (word.map(|word| word.kind), previous, open_bracket(&before)) {
            (Some(Kind::Comment | Kind::Text | Kind::Number), ..) => Vec::new(),
            (Some(Kind::Parameter), ..) => self.parameters.clone(),
            (_, Some(":"), _) if before.len() == 1 => {
                start = before[0].start;
                COMMANDS.iter().map(|(name, ..)| (*name).to_owned()).collect()
            }
            (_, Some(":" | "|"), Some("-[")) => self.types.clone(),
            (_, Some(":"), None | Some("(" | "[")) | (_, Some("|" | "&"), Some("(")) => self.labels.clone(),
            (_, Some("."), _) | (_, Some("{" | ","), Some("{")) => self.properties.clone(),
            _ => KEYWORDS.split(' ').chain(PATH_FUNCTIONS).map(str::to_owned).collect(),
        };
        let plain = |name: &str| name.replace('`', "").to_lowercase();
        let prefix = plain(&typed[start..]);
        let fitting: BTreeSet<_> = names.into_iter().filter(|name| plain(name).starts_with(&prefix)).collect();
        (start, fitting.into_iter().collect())
    }
}

/// The innermost bracket that is still open. A relationship's is `-[`, and a subquery's counts as a `(`.
fn open_bracket<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let (mut open, mut previous) = (Vec::new(), "");
    for token in tokens {
        match token.text {
            "[" if previous == "-" => open.push("-["),
            "{" if ["CALL", "COUNT", "EXISTS"].iter().any(|word| word.eq_ignore_ascii_case(previous)) => open.push("("),
            "(" | "[" | "{" => open.push(token.text),
            ")" | "]" | "}" => drop(open.pop()),
            _ => {}
        }
        previous = token.text;
    }
    open.pop()
}

fn quoted(name: impl AsRef<str>) -> String {
    let name = name.as_ref();
    let is_plain = !name.is_empty() && tokens(name).all(|token| token.kind == Kind::Word);
    if is_plain { name.to_owned() } else { format!("`{}`", name.replace('`', "``")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_decides_what_is_offered() {
        let names = Names {
            labels: vec!["Town".into()],
            types: vec!["TRACK".into()],
            properties: vec![quoted("top speed")],
            parameters: vec!["$to".into()],
        };
        for (typed, completed) in [
            ("MATCH (n:t", "MATCH (n:Town"),
            ("MATCH (n)<-[r:", "MATCH (n)<-[r:TRACK"),
            ("MATCH ()-[:A|t", "MATCH ()-[:A|TRACK"),
            ("MATCH ()-[]-(n) WHERE n:", "MATCH ()-[]-(n) WHERE n:Town"),
            ("RETURN EXISTS { (n) WHERE n:", "RETURN EXISTS { (n) WHERE n:Town"),
            ("RETURN 'é', n.t", "RETURN 'é', n.`top speed`"),
            ("MATCH (n {`top s", "MATCH (n {`top speed`"),
            ("RETURN $", "RETURN $to"),
            ("MATCH (n) ret", "MATCH (n) RETURN"),
            (":sc", ":schema"),
        ] {
            let (start, offered) = names.complete(typed);
            assert_eq!(format!("{}{}", &typed[..start], offered.join(" or ")), completed);
        }
        assert_eq!(names.complete("RETURN 'n.t").1, [""; 0]);
    }
}
