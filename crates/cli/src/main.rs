//! `dfcypher`: Cypher graph queries from the command line.

mod arguments;
mod index;
mod init;
mod interrupt;
mod listening;
mod messages;
mod progress;
mod query;
mod serve;
mod shell;
#[cfg(feature = "distributed")]
mod worker;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use datafusion_cypher::Graph;
use datafusion_cypher::output::Html;

use arguments::{Command, GraphArguments};
use messages::{counted, is_closed_pipe, report, warn};
use progress::Spinner;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Init { folder, dry_run } => init::run(&folder, dry_run),
        Command::Query(arguments) => query::run(arguments, Graph::query),
        Command::Sql(arguments) => query::run(arguments, Graph::sql_query),
        Command::Shell(arguments) => shell::run(&arguments),
        Command::Serve(arguments) => serve::bolt(&arguments),
        Command::Mcp(arguments) => serve::mcp(&arguments),
        Command::Schema { graph, html } => schema(&graph, html),
        Command::Index(arguments) => index::run(&arguments),
        Command::Check(arguments) => check(&arguments),
        #[cfg(feature = "distributed")]
        Command::Worker(arguments) => worker::run(arguments),
        Command::Completions { shell } => completions(shell),
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            report(&error);
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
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
