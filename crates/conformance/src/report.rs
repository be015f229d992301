//! Prints failures and a summary, and judges a run against the list of known failures.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use crate::answer::read_text;
use crate::options::Options;
use crate::suite::{self, Check, Faults};

/// The checks that are expected to fail, each with its reason.
#[derive(Default)]
pub struct KnownFailures(BTreeMap<String, String>);

impl KnownFailures {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let entries = lines.map(|line| match line.split_once(": ") {
            Some((name, reason)) => Ok((name.to_owned(), reason.to_owned())),
            None => bail!("{}: `{line}` gives no reason", path.display()),
        });
        entries.try_collect().map(Self)
    }
}

/// Runs the checks and prints the outcome. True if exactly the known failures failed.
pub fn run_and_report(checks: &[Check], known: &KnownFailures, options: &Options) -> Result<bool> {
    ensure!(!checks.is_empty(), "there is nothing to run");
    let outcomes = suite::run(checks, options);
    let mut surprises = 0;
    for (check, faults) in checks.iter().zip(&outcomes) {
        match (known.0.get(&check.name), faults.is_empty()) {
            (None, false) => {
                surprises += 1;
                print_failure(check, faults, options.brief);
            }
            // A run of one way cannot tell that the other passes too.
            (Some(_), true) if options.way.is_empty() => {
                surprises += 1;
                println!("PASSES {}: take it off the list of known failures", check.name);
            }
            (Some(reason), false) => println!("known {}: {reason}", check.name),
            _ => {}
        }
    }
    if options.filters.is_empty() {
        for name in known.0.keys().filter(|name| checks.iter().all(|check| check.name != **name)) {
            surprises += 1;
            println!("MISSING {name}: take it off the list of known failures");
        }
    }
    print_summary(checks, &outcomes, options);
    let passed = outcomes.iter().filter(|faults| faults.is_empty()).count();
    println!("{passed} of {} passed; {surprises} unexpected", checks.len());
    Ok(surprises == 0)
}

fn print_failure(check: &Check, faults: &Faults, brief: bool) {
    let indent = |text: &str| text.lines().map(|line| format!("    {line}")).join("\n");
    for (fault, same) in &faults.iter().chunk_by(|(_, fault)| fault) {
        let ways = same.map(|(way, _)| way).join(", ");
        println!("FAIL {} ({ways}): {}", check.name, fault.lines().next().unwrap_or_default());
        if !brief {
            let details = fault.split_once('\n').map_or("", |(_, details)| details);
            println!("{}\n{}\n", indent(&check.description), indent(details));
        }
    }
}

fn print_summary(checks: &[Check], outcomes: &[Faults], options: &Options) {
    let ways = options.ways();
    let mut groups: BTreeMap<&str, Vec<&Faults>> = BTreeMap::new();
    for (check, faults) in checks.iter().zip(outcomes) {
        groups.entry(&check.group).or_default().push(faults);
    }
    println!("\n{:36}{:>8}{}", "", "checks", ways.iter().map(|way| format!("{way:>16}")).join(""));
    for (group, outcomes) in groups.into_iter().chain([("all", outcomes.iter().collect())]) {
        let passed = |way| outcomes.iter().filter(|faults| faults.iter().all(|(failed, _)| failed != way)).count();
        println!("{group:36}{:8}{}", outcomes.len(), ways.iter().map(|way| format!("{:16}", passed(way))).join(""));
    }
}
