//! `dfcypher`: Cypher graph queries from the command line.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    dfcypher::run(std::env::args_os()).into()
}
