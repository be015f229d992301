//! Tests and lints the Python package, from a build that exists already.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const PACKAGE: &str = "datafusion_cypher";
const TEST_TOOLS: &str = "python/requirements-dev.txt";

/// Runs pytest, and checks the stubs, against the library that the workspace's debug build left in `target`.
pub fn test(sh: &Shell, target: &Path) -> Result<()> {
    let python = environment(sh, target, TEST_TOOLS)?;
    // The tests open the HTML output in a browser.
    install(sh, "chromium")?;
    let _modules = sh.push_env("NODE_PATH", install_node_driver(sh, target)?);
    let _program = sh.push_env("DFCYPHER", target.join(format!("debug/dfcypher{EXE_SUFFIX}")));
    let _path = sh.push_env("PYTHONPATH", stage(sh, &target.join("debug"))?);
    cmd!(sh, "{python} -m pytest -q").run()?;
    cmd!(sh, "{python} -m mypy.stubtest --mypy-config-file pyproject.toml {PACKAGE}").run()?;
    Ok(())
}

/// Runs ruff and mypy.
pub fn lint(sh: &Shell, target: &Path) -> Result<()> {
    let python = environment(sh, target, TEST_TOOLS)?;
    cmd!(sh, "{python} -m ruff check").run()?;
    cmd!(sh, "{python} -m ruff format --check python").run()?;
    cmd!(sh, "{python} -m mypy").run()?;
    Ok(())
}

/// Installs Debian's package of that name, unless the program is on PATH.
fn install(sh: &Shell, program: &str) -> Result<()> {
    if cmd!(sh, "{program} --version").quiet().ignore_stderr().read().is_ok() {
        return Ok(());
    }
    let _unattended = sh.push_env("DEBIAN_FRONTEND", "noninteractive");
    cmd!(sh, "apt-get update -qq")
        .run()
        .and_then(|()| cmd!(sh, "apt-get install -qq --yes --no-install-recommends {program}").run())
        .with_context(|| format!("The tests need `{program}` on PATH"))
}

/// Returns the folder from which the tests load Neo4j's driver for Node.js.
fn install_node_driver(sh: &Shell, target: &Path) -> Result<PathBuf> {
    let folder = sh.create_dir(target.join("node"))?;
    let modules = folder.join("node_modules");
    if !modules.join("neo4j-driver").exists() {
        install(sh, "npm")?;
        cmd!(sh, "npm install --silent --no-audit --no-fund --ignore-scripts --prefix {folder} neo4j-driver@6")
            .run()
            .context("The tests need Node.js 18 or later, with `npm` on PATH")?;
    }
    Ok(modules)
}

/// Lays out the package with the native library of `build`, and returns the folder to import it from.
fn stage(sh: &Shell, build: &Path) -> Result<PathBuf> {
    let folder = build.join("python");
    sh.remove_path(&folder)?;
    let package = sh.create_dir(folder.join(PACKAGE))?;
    for source in sh.read_dir(Path::new("python").join(PACKAGE))? {
        if source.extension().is_some_and(|extension| ["py", "pyi", "typed"].iter().any(|kept| extension == *kept)) {
            sh.copy_file(source, &package)?;
        }
    }
    let library = build.join(format!("{DLL_PREFIX}{PACKAGE}_python{DLL_SUFFIX}"));
    sh.hard_link(library, package.join(if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" }))?;
    Ok(folder)
}

/// The interpreter of a virtual environment under `target` that has the requirements. `PYTHON` chooses its base.
pub fn environment(sh: &Shell, target: &Path, requirements: &str) -> Result<PathBuf> {
    let folder = target.join("venv");
    let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    if !python.exists() {
        let base = sh.var("PYTHON").unwrap_or_else(|_| "python3".into());
        cmd!(sh, "{base} -m venv {folder}")
            .run()
            .context("Python 3.10 or later is needed; set PYTHON to choose one")?;
    }
    cmd!(sh, "{python} -m pip install --quiet --disable-pip-version-check --requirement {requirements}").run()?;
    Ok(python)
}
