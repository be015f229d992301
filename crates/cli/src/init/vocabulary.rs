//! The English words by which names are understood. All are in lower case, and nouns in the singular.

/// Words that make a column an identifier.
pub const ID_WORDS: [&str; 7] = ["id", "key", "uuid", "guid", "uid", "pk", "fk"];
/// Words that may do so.
pub const CODE_WORDS: [&str; 5] = ["code", "no", "nr", "num", "number"];
/// Words that only seem to end in `id` or `key`.
pub const NO_IDS: [&str; 20] = [
    "android", "asteroid", "covid", "donkey", "fluid", "hockey", "humid", "hybrid", "invalid", "jockey", "lipid",
    "liquid", "monkey", "prepaid", "pyramid", "rapid", "solid", "turkey", "unpaid", "valid",
];
/// Words in a file's name that say nothing of what it holds.
pub const FILLERS: [&str; 10] =
    ["node", "vertex", "vertice", "edge", "rel", "relationship", "latest", "table", "tbl", "dim"];
/// Last words of amounts and times.
pub const MEASURES: [&str; 38] = [
    "age",
    "amount",
    "at",
    "count",
    "date",
    "datetime",
    "day",
    "degree",
    "distance",
    "duration",
    "hour",
    "lat",
    "latitude",
    "length",
    "level",
    "lng",
    "lon",
    "longitude",
    "minute",
    "month",
    "offset",
    "port",
    "pos",
    "price",
    "qty",
    "quantity",
    "rank",
    "rating",
    "score",
    "sequence",
    "size",
    "time",
    "timestamp",
    "total",
    "ts",
    "value",
    "weight",
    "year",
];
/// First words of amounts and times.
pub const QUANTIFIERS: [&str; 8] = ["num", "n", "number", "total", "max", "min", "valid", "effective"];
/// Words that number the rows of one owner, such as the lines of an order.
pub const ORDINALS: [&str; 9] = ["number", "no", "line", "seq", "sequence", "ordering", "position", "index", "date"];
/// Labels of tables that a role may refer to.
pub const PEOPLE: [&str; 12] = [
    "person", "user", "employee", "staff", "member", "customer", "account", "profile", "client", "student", "player",
    "team",
];
pub const ROLES: [&str; 29] = [
    "actor",
    "agent",
    "approver",
    "assignee",
    "author",
    "buyer",
    "callee",
    "caller",
    "creator",
    "director",
    "editor",
    "followed",
    "followee",
    "follower",
    "friend",
    "loser",
    "manager",
    "owner",
    "payee",
    "payer",
    "receiver",
    "recipient",
    "rep",
    "reporter",
    "reviewer",
    "seller",
    "sender",
    "supervisor",
    "winner",
];
/// Words for another row of the same table.
pub const HIERARCHY_WORDS: [&str; 20] = [
    "boss",
    "child",
    "cite",
    "depend",
    "dependency",
    "father",
    "follow",
    "friend",
    "know",
    "manager",
    "mentor",
    "mother",
    "neighbor",
    "neighbour",
    "parent",
    "predecessor",
    "reply",
    "subclass",
    "superclass",
    "supervisor",
];
/// Columns whose values may be labels.
pub const KIND_WORDS: [&str; 5] = ["label", "kind", "type", "category", "class"];
/// Columns whose values are the types of relationships, the likeliest first.
pub const TYPE_WORDS: [&str; 13] = [
    "predicate",
    "relation",
    "relationship",
    "relationship_type",
    "relation_type",
    "rel_type",
    "edge_type",
    "metaedge",
    "type",
    "label",
    "rel",
    "interaction",
    "p",
];
/// More last words of columns' names.
pub const COLUMN_WORDS: [&str; 15] = [
    "code",
    "col",
    "column",
    "comment",
    "count",
    "date",
    "description",
    "name",
    "node",
    "text",
    "time",
    "title",
    "url",
    "value",
    "weight",
];

/// How surely two columns with these words in their names are the ends of a relationship.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// They are as often years or measurements.
    Weak,
    /// They are, but the row may be a node that has both, as a flight is.
    Likely,
    Firm,
}

pub const END_WORDS: [([&str; 2], Certainty); 27] = {
    use Certainty::*;
    [
        (["src", "dst"], Firm),
        (["src", "dest"], Firm),
        (["src", "tgt"], Firm),
        (["src", "target"], Firm),
        (["source", "target"], Firm),
        (["subject", "object"], Firm),
        (["head", "tail"], Firm),
        (["from", "to"], Likely),
        (["source", "destination"], Likely),
        (["origin", "destination"], Likely),
        (["origin", "dest"], Likely),
        (["orig", "dest"], Likely),
        (["parent", "child"], Likely),
        (["citing", "cited"], Likely),
        (["sender", "receiver"], Likely),
        (["sender", "recipient"], Likely),
        (["payer", "payee"], Likely),
        (["caller", "callee"], Likely),
        (["follower", "followee"], Likely),
        (["follower", "followed"], Likely),
        (["winner", "loser"], Likely),
        (["start", "end"], Weak),
        (["left", "right"], Weak),
        (["a", "b"], Weak),
        (["s", "o"], Weak),
        (["u", "v"], Weak),
        (["x", "y"], Weak),
    ]
};
