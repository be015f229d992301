//! Builds the Python package for release.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::python::environment;

const TOOLS: &str = "python/requirements-dist.txt";
/// That of glibc 2.17, the oldest that Rust supports. Zig links against it, whichever one this machine has.
const LINUX_POLICY: &str = "manylinux2014";

/// Leaves the wheel and the source distribution in dist/, and returns the wheel's path.
pub fn build(sh: &Shell, target: &Path) -> Result<PathBuf> {
    let python = environment(sh, target, TOOLS)?;
    sh.remove_path("dist")?;
    cmd!(sh, "{python} -m maturin sdist --out dist").run()?;
    let _zig = sh.push_env("CARGO_ZIGBUILD_PYTHON_PATH", &python);
    let portable: &[&str] = if cfg!(target_os = "linux") { &["--zig", "--compatibility", LINUX_POLICY] } else { &[] };
    cmd!(sh, "{python} -m maturin build --release --locked --interpreter {python} --out dist {portable...}").run()?;
    let mut files = sh.read_dir("dist")?.into_iter();
    let wheel = files.find(|file| file.extension().is_some_and(|extension| extension == "whl"));
    let wheel = wheel.context("dist/ has no wheel")?;
    if cfg!(target_os = "linux") {
        cmd!(sh, "{python} -m auditwheel show {wheel}").run()?;
    }
    Ok(wheel)
}
