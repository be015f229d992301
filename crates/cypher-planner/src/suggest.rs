//! Did-you-mean suggestions.

/// The candidate that `name` is most likely a misspelling of, if one is close enough.
///
/// Letter case counts for nothing, and up to a third of the letters may be wrong.
pub fn nearest<'a, S>(name: &str, candidates: impl IntoIterator<Item = &'a S>) -> Option<&'a str>
where
    S: AsRef<str> + ?Sized + 'a,
{
    let wanted = name.to_lowercase();
    let length = wanted.chars().count();
    let tolerance = (length + 1) / 3;
    candidates
        .into_iter()
        .map(AsRef::as_ref)
        .filter(|candidate| *candidate != name && candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&wanted, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_only_close_names() {
        let names = ["Person", "Post", "firstName", "id", "x"];
        for (name, expected) in [
            ("person", Some("Person")),
            ("Persno", Some("Person")),
            ("first_name", Some("firstName")),
            ("ID", Some("id")),
            ("Company", None),
            ("y", None),
            ("Post", None),
        ] {
            assert_eq!(nearest(name, names), expected, "{name}");
        }
    }
}
