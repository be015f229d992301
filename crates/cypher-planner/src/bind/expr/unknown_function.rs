//! What to tell someone who calls a function that does not exist.

use itertools::Itertools;

use crate::bind::errors;
use crate::suggest::nearest;

/// Names from SQL, older Cypher and Neo4j's plugins, with what to write instead. The nearest name is often a function
/// that does something else, as `vector.similarity.cosine` has another scale than `gds.similarity.cosine`.
const REPLACEMENTS: &[(&str, &str)] = &[
    (
        "year quarter month week day dayofweek weekday hour minute second date_part datepart extract strftime",
        "Read a component of a date or time as a property, as in `value.year`, `.month`, `.day`, `.dayOfWeek` or `.hour`",
    ),
    ("distance", "Use point.distance(a, b) for points, or vector_distance(a, b, 'l2') for vectors"),
    ("len strlen array_length cardinality", "Use size()"),
    ("concat", "Join strings with `+`"),
    ("substr", "Use substring(text, start, length), which counts from 0"),
    ("contains startswith endswith starts_with ends_with", "Use the operator CONTAINS, STARTS WITH or ENDS WITH"),
    ("ifnull nvl isnull", "Use coalesce(value, default) or `value IS NULL`"),
    ("if iif", "Use CASE WHEN condition THEN a ELSE b END"),
    ("now getdate current_timestamp current_date today", "Use datetime() or date()"),
    ("todate to_date todatetime to_timestamp", "Use date() or datetime()"),
    ("datediff date_diff", "Use duration.inDays(from, to).days or duration.between(from, to)"),
    ("dateadd date_add date_sub", "Add a duration, as in `value + duration({days: 7})`"),
    ("date_trunc", "Use date.truncate(unit, value) or datetime.truncate(unit, value)"),
    ("cast convert int toint float str string tonumber", "Use toInteger(), toFloat(), toString() or toBoolean()"),
    ("array_agg group_concat string_agg list", "Use collect()"),
    ("mean average", "Use avg()"),
    ("median", "Use percentileCont(value, 0.5)"),
    ("pow power", "Use the operator `^`"),
    ("mod", "Use the operator `%`"),
    ("greatest least", "Use CASE WHEN a > b THEN a ELSE b END"),
    ("rels", "Use relationships()"),
    ("degree", "Use COUNT { (n)--() }"),
    ("filter", "Use [x IN list WHERE condition]"),
    (
        "gds.similarity.cosine gds.alpha.similarity.cosine algo.similarity.cosine cosine cosine_similarity",
        "Use vector_similarity(a, b, 'cosine'), which is the cosine, from -1 to 1",
    ),
    ("gds.similarity.euclidean gds.alpha.similarity.euclidean", "Use vector_similarity(a, b, 'l2')"),
    ("gds.similarity.euclideandistance gds.alpha.similarity.euclideandistance", "Use vector_distance(a, b, 'l2')"),
];

/// The end of the message: a replacement, or else the nearest name, or else the names that there are.
pub(super) fn advice(name: &str, known: &[&str]) -> String {
    let lower = name.to_lowercase();
    if let Some((_, advice)) = REPLACEMENTS.iter().find(|(names, _)| names.split(' ').contains(&lower.as_str())) {
        return format!(". {advice}");
    }
    if nearest(name, known.iter().copied()).is_some() && !lower.starts_with("gds.") {
        return errors::did_you_mean(name, known.iter().copied());
    }
    let namespace = |name: &str| name.rsplit_once('.').map(|(namespace, _)| namespace.to_lowercase());
    let own = namespace(name);
    let siblings = known.iter().filter(|other| own.is_some() && namespace(other) == own).map(|name| name.to_string());
    let mut listed = siblings.collect_vec();
    if listed.is_empty() {
        listed.extend(known.iter().map(|name| namespace(name).map_or(name.to_string(), |namespace| namespace + ".*")));
    }
    format!(". Available: {}", listed.iter().sorted().dedup().join(", "))
}
