//! `dfcypher`: Cypher graph queries from the command line.
//!
//! The command is a library so that the Python package can carry it. It has no API for other programs.

mod arguments;
mod index;
mod init;
mod interrupt;
#[cfg(any(feature = "distributed", feature = "serve"))]
mod listening;
mod messages;
mod progress;
mod query;
#[cfg(feature = "serve")]
mod serve;
mod shell;
#[cfg(feature = "distributed")]
mod worker;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap::{CommandFactory, Parser};
use datafusion_cypher::Graph;
use datafusion_cypher::output::Html;

use arguments::{Command, GraphArguments};
use messages::{counted, is_closed_pipe, report, warn};
use progress::Spinner;

/// Runs the command as the main work of this process, and returns its exit status.
///
/// The first argument is the program's name. Wrong usage and `--help` end the process.
#[doc(hidden)]
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::parse_from(arguments) {
        Command::Init { folder, dry_run } => init::run(&folder, dry_run),
        Command::Query(arguments) => query::run(arguments, Graph::query),
        Command::Sql(arguments) => query::run(arguments, Graph::sql_query),
        Command::Shell(arguments) => shell::run(&arguments),
        #[cfg(feature = "serve")]
        Command::Serve(arguments) => serve::bolt(&arguments),
        #[cfg(feature = "serve")]
        // A flush would wait for ever behind a write to a client that has stopped reading.
        Command::Mcp(arguments) => return status(serve::mcp(&arguments)),
        Command::Schema { graph, html } => schema(&graph, html),
        Command::Index(arguments) => index::run(&arguments),
        Command::Check(arguments) => check(&arguments),
        #[cfg(feature = "distributed")]
        Command::Worker(arguments) => worker::run(arguments),
        Command::Completions { shell } => completions(shell),
    };
    // Python, unlike a Rust program, would end without writing a last unfinished line.
    let flushed = io::stdout().flush();
    status(outcome.and(flushed.map_err(Into::into)))
}

fn status(outcome: Result<()>) -> u8 {
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            report(&error);
            1
        }
        _ => 0,
    }
}

fn schema(arguments: &GraphArguments, as_html: bool) -> Result<()> {
    let description = arguments.open()?.schema();
    let text = if as_html { Html::of_schema(&description).page() } else { format!("{description}\n") };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn check(arguments: &GraphArguments) -> Result<()> {
    #[cfg(feature = "distributed")]
    if arguments.workers.is_some() {
        crate::arguments::wrong_usage("`check` builds the whole index in this process; leave out --workers");
    }
    let graph = arguments.open()?;
    let of_opening = graph.warnings().len();
    let warnings = Spinner::during("Checking keys and endpoints", || graph.check())?;
    warn(&warnings);
    let verdict = match warnings.len() + of_opening {
        0 => "no problems".to_owned(),
        count => format!("usable, with {}", counted(count, "warning")),
    };
    Ok(writeln!(io::stdout(), "{}: {verdict}", arguments.manifest.display())?)
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "dfcypher", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
