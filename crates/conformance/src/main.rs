//! Runs suites of queries with known answers through the engine's public API, indexed and with joins.

mod answer;
mod cases;
mod options;
mod planner_alone;
mod report;
mod snb;
mod suite;
mod tck;
mod workers;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks the engine against queries with known answers. Exits with 1 on a wrong answer, and 2 if it cannot run.
#[derive(Parser)]
#[command(name = "conformance")]
enum Command {
    /// Run the openCypher TCK's .feature files
    Tck(tck::Arguments),
    /// Run the list of queries in cases.json on the graph.toml beside it
    Cases(cases::Arguments),
    /// Check, time or explain a workload of queries derived from SNB
    Snb(snb::Arguments),
}

fn main() -> ExitCode {
    let passed = match Command::parse() {
        Command::Tck(arguments) => tck::run(&arguments),
        Command::Cases(arguments) => cases::run(&arguments),
        Command::Snb(arguments) => snb::run(&arguments),
    };
    match passed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
