//! Runs clippy as the compiler of a build. `cargo clippy` would first check all dependencies anew, which takes half as
//! long as building them did.

use anyhow::{Result, ensure};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;

use crate::workspace::Workspace;

const WRAPPER: &str = "RUSTC_WORKSPACE_WRAPPER";

/// Where the environment names clippy already, the tests' build is reused.
pub fn run(workspace: &Workspace) -> Result<()> {
    let given = workspace.sh.var(WRAPPER).ok().filter(|wrapper| wrapper.contains("clippy-driver"));
    let build = workspace.on_all_packages("build").env(WRAPPER, given.as_deref().unwrap_or("clippy-driver"));
    let output = build.args(["--all-targets", "--keep-going", "--message-format", "json"]).ignore_status().output()?;
    let mut findings = 0;
    for message in Message::parse_stream(output.stdout.as_slice()) {
        if let Message::CompilerMessage(found) = message?
            && matches!(found.message.level, DiagnosticLevel::Warning | DiagnosticLevel::Error)
        {
            eprint!("{}", found.message.rendered.unwrap_or(found.message.message));
            findings += 1;
        }
    }
    ensure!(findings == 0, "clippy has {findings} findings");
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
