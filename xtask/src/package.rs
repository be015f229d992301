//! Packages the public crates.

use std::fmt::Write;

use anyhow::Result;
use cargo_metadata::Package;
use xshell::cmd;

use crate::workspace::Workspace;

/// Leaves a .crate file for each in target/package.
pub fn package(workspace: &Workspace, verify: bool, allow_dirty: bool) -> Result<()> {
    let mut crates = workspace.metadata.workspace_packages();
    crates.retain(|package| package.publish.is_none());
    let selection = crates.iter().flat_map(|package| ["--package", package.name.as_str()]);
    let dirty = allow_dirty.then_some("--allow-dirty");
    workspace.cargo().args(["package", "--no-verify"]).args(dirty).args(selection).run()?;
    if verify { compile_together(workspace, &crates) } else { Ok(()) }
}

/// Cargo's own verification takes one package at a time, and so builds DataFusion once for each set of features.
fn compile_together(workspace: &Workspace, crates: &[&Package]) -> Result<()> {
    let (sh, packages) = (&workspace.sh, workspace.target().join("package"));
    let folder = packages.join("unpacked");
    sh.remove_path(&folder)?;
    let members = sh.create_dir(folder.join("crates"))?;
    let mut manifest = String::from("[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n\n[patch.crates-io]\n");
    for Package { name, version, .. } in crates {
        let archive = packages.join(format!("{name}-{version}.crate"));
        cmd!(sh, "tar -xzmf {archive} -C {members}").quiet().run()?;
        writeln!(manifest, "{name} = {{ path = \"crates/{name}-{version}\" }}")?;
    }
    sh.write_file(folder.join("Cargo.toml"), manifest + "\n[profile.dev]\ndebug = false\n")?;
    sh.copy_file("Cargo.lock", &folder)?;
    let _folder = sh.push_dir(&folder);
    Ok(workspace.on_all_packages("check").arg("--target-dir").arg(workspace.target()).run()?)
}
