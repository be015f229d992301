//! Runs, tests and lints the side-by-side benchmark in bench/.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::dist;
use crate::workspace::Workspace;

/// Installs the wheel and the peers in an environment of their own, and runs the benchmark there.
pub fn run(workspace: &Workspace, wheel: Option<PathBuf>, arguments: &[OsString]) -> Result<()> {
    let (sh, folder) = (&workspace.sh, workspace.target().join("bench"));
    let wheel = match wheel {
        Some(wheel) => std::path::absolute(wheel)?,
        None => dist::build(workspace)?,
    };
    let python = interpreter(&folder);
    if !python.exists() {
        // One of the peers needs 3.12.
        let has_3_12 = cmd!(sh, "python3.12 --version").ignore_stderr().read().is_ok();
        let base = sh.var("PYTHON").unwrap_or_else(|_| if has_3_12 { "python3.12" } else { "python3" }.into());
        cmd!(sh, "{base} -m venv {folder}/venv").run().context("Python 3.11 or later is needed; set PYTHON")?;
    }
    let install = || cmd!(sh, "{python} -m pip install --quiet --disable-pip-version-check");
    install().args(["--requirement", "bench/requirements.txt"]).run()?;
    install().args(["--force-reinstall", "--no-deps"]).arg(wheel).run()?;
    let _path = sh.push_env("PYTHONPATH", sh.current_dir());
    let _where_the_user_is = sh.push_dir(std::env::current_dir()?);
    Ok(cmd!(sh, "{python} -m bench --output {folder} {arguments...}").run()?)
}

/// Runs the benchmark's tests with the environment and the package that the Python tests have left.
pub fn test(workspace: &Workspace) -> Result<()> {
    let (sh, python) = (&workspace.sh, interpreter(workspace.target()));
    let _path = sh.push_env("PYTHONPATH", workspace.target().join("debug/python"));
    let _program = sh.push_env("DFCYPHER", workspace.target().join(format!("debug/dfcypher{EXE_SUFFIX}")));
    Ok(cmd!(sh, "{python} -m pytest -q bench/tests").run()?)
}

/// Uses the environment that the Python lints have left.
pub fn lint(workspace: &Workspace) -> Result<()> {
    let (sh, python) = (&workspace.sh, interpreter(workspace.target()));
    cmd!(sh, "{python} -m ruff format --check bench").run()?;
    Ok(cmd!(sh, "{python} -m mypy --exclude bench/tests bench").run()?)
}

fn interpreter(folder: &Path) -> PathBuf {
    folder.join(if cfg!(windows) { "venv/Scripts/python.exe" } else { "venv/bin/python" })
}
