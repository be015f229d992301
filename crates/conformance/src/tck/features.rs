//! Reads .feature files into one list of steps for each scenario and each row of its examples.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use gherkin::{Feature, GherkinEnv, Step};
use itertools::Itertools;

use crate::answer::read_text;

pub struct ScenarioText {
    /// The file's folder, such as `clauses/match`.
    pub group: String,
    /// Such as `Match1`.
    pub feature: String,
    /// Such as `Match1[7]`.
    pub outline: String,
    /// The outline, and the number of the example if it has examples: `Match1[7]#2`.
    pub name: String,
    pub title: String,
    /// The background's steps come first.
    pub steps: Vec<Step>,
}

pub fn read(folder: &Path) -> Result<Vec<ScenarioText>> {
    // The paths that a glob finds start with `folder` only if it is written in full.
    let folder = &folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
    let pattern = format!("{}/**/*.feature", glob::Pattern::escape(&folder.to_string_lossy()));
    let mut scenarios = Vec::new();
    for path in glob::glob(&pattern)? {
        let path = path?;
        let feature = Feature::parse(normalize(&read_text(&path)?), GherkinEnv::default());
        let feature = feature.map_err(|error| anyhow!("{}: {error}", path.display()))?;
        let group = path.strip_prefix(folder)?.iter().dropping_back(1).map(|part| part.to_string_lossy()).join("/");
        scenarios.extend(expand(&feature, &group, &path.file_stem().unwrap_or_default().to_string_lossy()));
    }
    Ok(scenarios)
}

fn expand(feature: &Feature, group: &str, stem: &str) -> Vec<ScenarioText> {
    let background = feature.background.iter().flat_map(|background| &background.steps);
    let mut expanded = Vec::new();
    for (position, scenario) in feature.scenarios.iter().enumerate() {
        let number = scenario.name.strip_prefix('[').and_then(|name| name.split_once(']'));
        let outline = format!("{stem}[{}]", number.map_or((position + 1).to_string(), |(number, _)| number.to_owned()));
        let text = |name: String, names: &[String], values: &[String]| ScenarioText {
            group: group.to_owned(),
            feature: stem.to_owned(),
            outline: outline.clone(),
            name,
            title: scenario.name.clone(),
            steps: background.clone().chain(&scenario.steps).map(|step| fill(step, names, values)).collect(),
        };
        if scenario.examples.is_empty() {
            expanded.push(text(outline.clone(), &[], &[]));
        }
        let tables = scenario.examples.iter().filter_map(|examples| examples.table.as_ref()?.rows.split_first());
        let examples = tables.flat_map(|(names, rows)| rows.iter().map(move |values| (names, values)));
        expanded
            .extend((1..).zip(examples).map(|(row, (names, values))| text(format!("{outline}#{row}"), names, values)));
    }
    expanded
}

/// Replaces each `<name>` by its value.
fn fill(step: &Step, names: &[String], values: &[String]) -> Step {
    let mut step = step.clone();
    let cells = step.table.iter_mut().flat_map(|table| table.rows.iter_mut().flatten());
    for text in cells.chain(&mut step.docstring).chain([&mut step.value]) {
        for (name, value) in names.iter().zip(values) {
            *text = text.replace(&format!("<{name}>"), value);
        }
    }
    step
}

/// Rewrites what Gherkin allows and its Rust parser does not: comments between a table's rows, a backslash before any
/// character, and `And` as a scenario's first step.
fn normalize(text: &str) -> String {
    let mut in_docstring = false;
    let lines = text.lines().filter_map(|line| {
        let start = line.trim_start();
        in_docstring ^= start.starts_with(r#"""""#);
        match start.chars().next() {
            _ if in_docstring => Some(line.to_owned()),
            Some('#') => None,
            Some('|') => Some(escape_backslashes(line)),
            _ => Some(start.strip_prefix("And ").map_or_else(|| line.to_owned(), |step| format!("Given {step}"))),
        }
    });
    lines.collect_vec().join("\n")
}

fn escape_backslashes(row: &str) -> String {
    let (mut escaped, mut after_backslash) = (String::new(), false);
    for character in row.chars() {
        if after_backslash && !matches!(character, 'n' | '|' | '\\') {
            escaped.push('\\');
        }
        escaped.push(character);
        after_backslash = character == '\\' && !after_backslash;
    }
    escaped
}
