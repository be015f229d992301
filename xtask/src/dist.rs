//! Builds the Python package for release.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::python::environment;
use crate::workspace::Workspace;

const TOOLS: &str = "python/requirements-dist.txt";
/// That of glibc 2.17, the oldest that Rust supports. Zig links against it, whichever one this machine has.
const LINUX_POLICY: &str = "manylinux2014";

/// Leaves the wheel and the source distribution in dist/, and returns the wheel's path.
pub fn build(workspace: &Workspace) -> Result<PathBuf> {
    let sh = &workspace.sh;
    let python = environment(sh, workspace.target(), TOOLS)?;
    sh.remove_path("dist")?;
    source_distribution(sh, &python)?;
    let mut maturin = workspace.build_tool(&python).args(["-m", "maturin", "build", "--release", "--locked"]);
    if cfg!(target_os = "linux") {
        maturin = maturin.args(["--zig", "--compatibility", LINUX_POLICY]).env("CARGO_ZIGBUILD_PYTHON_PATH", &python);
    }
    maturin.args(["--compression-level", "9", "--out", "dist", "--interpreter"]).arg(&python).run()?;
    let wheel = built(sh, "whl")?;
    if cfg!(target_os = "linux") {
        cmd!(sh, "{python} -m auditwheel show {wheel}").run()?;
    }
    Ok(wheel)
}

fn source_distribution(sh: &Shell, python: &Path) -> Result<()> {
    cmd!(sh, "{python} -m maturin sdist --out dist").run()?;
    // maturin drops the files' modes, and Lance's build has to run this script.
    let (archive, scratch) = (built(sh, "gz")?, sh.create_temp_dir()?);
    let _scratch = sh.push_dir(scratch.path());
    cmd!(sh, "tar -xzf {archive}").run()?;
    let root = sh.read_dir(".")?.pop().context("the source distribution is empty")?;
    let root = root.file_name().unwrap_or_default();
    cmd!(sh, "chmod +x {root}/xtask/protoc").run()?;
    Ok(cmd!(sh, "tar -czf {archive} {root}").run()?)
}

fn built(sh: &Shell, extension: &str) -> Result<PathBuf> {
    let mut files = sh.read_dir("dist")?.into_iter();
    let file = files.find(|file| file.extension().is_some_and(|found| found == extension));
    file.with_context(|| format!("dist/ has no .{extension} file"))
}
