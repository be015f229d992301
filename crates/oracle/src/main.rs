//! Runs the oracle. The exit status is 1 if the engine differs from it.

use std::process::ExitCode;

use clap::Parser;
use datafusion_cypher_oracle::{Options, run};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // A panic is reported once, as a difference, and not again at each step of shrinking.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let summary = run(&Options::parse(), |report| println!("{report}\n"));
    println!("{summary}");
    if summary.differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
