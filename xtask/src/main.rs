//! The project's own tasks: `cargo xtask --help`.

mod api;
mod bench;
mod clippy;
mod dist;
mod layers;
mod package;
mod python;
mod workspace;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use workspace::Workspace;

/// Tests, checks, packages and measures datafusion-cypher.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check the crates' dependency directions, then run the Rust tests, the doctests and the Python tests
    Test,
    /// Run rustfmt, clippy, ruff and mypy
    Lint,
    /// Run the openCypher TCK, indexed and with joins
    Conformance {
        /// The folder's layout: the TCK's, a list of cases, or queries derived from SNB
        #[arg(long, default_value = "tck", value_parser = ["tck", "cases", "snb"])]
        suite: String,
        /// The suite's folder
        #[arg(value_name = "TCK_DIR")]
        folder: PathBuf,
        /// Filters and options for the runner; `-- --help` lists them
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Check that programs written against an earlier commit's public API still compile
    Api {
        /// The commit whose documented examples are compiled, besides the kept programs of the release
        #[arg(default_value = api::RELEASED)]
        commit: String,
    },
    /// Package every public crate for publishing, and check that the packages compile
    Package {
        /// Do not compile them
        #[arg(long)]
        no_verify: bool,
        /// Include changes that are not committed
        #[arg(long)]
        allow_dirty: bool,
    },
    /// Leave the release wheel, which has `dfcypher` in it, and the source distribution in dist/
    Dist,
    /// Time the engine beside its peers, check every answer and draw a chart
    Bench {
        /// Measure this wheel instead of building one
        #[arg(long)]
        wheel: Option<PathBuf>,
        /// A workload's folder, and options for the benchmark; `-- --help` lists them
        #[arg(value_name = "WORKLOAD_DIR", trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let outcome = run(Task::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(task: Task) -> Result<()> {
    let workspace = Workspace::find()?;
    match task {
        Task::Test => test(&workspace),
        Task::Lint => lint(&workspace),
        Task::Conformance { suite, folder, arguments } => conformance(&workspace, &suite, folder, &arguments),
        Task::Api { commit } => api::check(&workspace, &commit),
        Task::Package { no_verify, allow_dirty } => package::package(&workspace, !no_verify, allow_dirty),
        Task::Dist => dist::build(&workspace).map(drop),
        Task::Bench { wheel, arguments } => bench::run(&workspace, wheel, &arguments),
    }
}

fn test(workspace: &Workspace) -> Result<()> {
    layers::check(&workspace.metadata)?;
    // `cargo test` alone would not link the Python module.
    workspace.on_all_packages("build").arg("--all-targets").run()?;
    all_passed([
        workspace.on_all_packages("test").arg("--no-fail-fast").run().map_err(Into::into),
        python::test(&workspace.sh, workspace.target()),
        bench::test(workspace),
    ])
}

fn lint(workspace: &Workspace) -> Result<()> {
    all_passed([
        workspace.cargo().args(["fmt", "--all", "--check"]).run().map_err(Into::into),
        clippy::run(workspace),
        python::lint(&workspace.sh, workspace.target()),
        bench::lint(workspace),
    ])
}

/// Takes steps that have all run, so that one failure does not hide the next.
fn all_passed<const N: usize>(steps: [Result<()>; N]) -> Result<()> {
    let faults: Vec<_> = steps.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(faults.is_empty(), "{}", faults.join("\n       "));
    Ok(())
}

fn conformance(workspace: &Workspace, suite: &str, folder: PathBuf, arguments: &[OsString]) -> Result<()> {
    // Naming a test brings in the features of dev-dependencies, so this shares its build with `test`.
    workspace.on_all_packages("build").args(["--bin", "conformance", "--test", "suites"]).run()?;
    let _where_the_user_is = workspace.sh.push_dir(std::env::current_dir()?);
    let runner = workspace.target().join("debug/conformance");
    Ok(workspace.sh.cmd(runner).arg(suite).arg(folder).args(arguments).run()?)
}
